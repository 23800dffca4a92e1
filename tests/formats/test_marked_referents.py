import pytest
from support import FOLLOW_UPS, ROOT

from spacy_dpr import InputError
from spacy_dpr.formats import marked
from spacy_dpr.formats.labelled import read_labelled, write_labelled
from spacy_dpr.text.conversation import Referent
from spacy_dpr.training.follow_ups import read_follow_ups

MIXED = "[doc]\niPhone 15好\n<我>想买<它=iPhone 15>，<它><它=iPhone 15>贵吗\\<=>\n<=><你>好\n"


@pytest.mark.parametrize("text", [FOLLOW_UPS, MIXED])
def test_referents_survive_a_docbin(text, tmp_path):
    write_labelled(tmp_path / "a.spacy", marked.parse(text, "sample"))
    assert "".join(marked.format_conversations(read_labelled(tmp_path / "a.spacy"))) == text


def test_unlabelled_differs_from_none():
    lines = next(marked.parse(FOLLOW_UPS, "sample")).utterances
    assert [line.referents for line in lines[1:]] == [
        None,
        (Referent(0, 0, "它的", "故宫"),),
        None,
        (),
    ]


@pytest.mark.parametrize("text", ["如果 a <= b 且 c > 0", "x<=3 or y>它", "<a href=x>"])
def test_comparisons_stay_text(text):
    assert marked.parse_text(text) == (text, ())


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("<它=天坛>远吗", "not in the earlier text"),
        ("<=故宫>远吗", "just before"),
        ("<它=>远", "earlier"),
    ],
)
def test_a_bad_referent_names_its_line(line, cause):
    with pytest.raises(InputError, match=f"sample:2: .*{cause}"):
        list(marked.parse(f"故宫\n{line}", "sample"))


def test_the_data_is_large_enough_and_its_splits_are_apart():
    splits = [
        read_follow_ups(ROOT / "assets/referents" / name) for name in ("train", "dev", "test")
    ]
    assert sum(line.referents is not None for talk in splits[0] for line in talk.utterances) > 5000
    openings = [{tuple(line.text for line in talk.utterances[:2]) for talk in it} for it in splits]
    assert len(set().union(*openings)) == sum(map(len, openings))
