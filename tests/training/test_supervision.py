from itertools import islice
from random import Random

import pytest
import spacy
from support import MARKED

from spacy_dpr import InputError
from spacy_dpr.formats import marked
from spacy_dpr.pipeline.gold import read_gold
from spacy_dpr.training.augmentation import drop_punctuation
from spacy_dpr.training.deletion import delete_pronouns
from spacy_dpr.training.projection import project
from spacy_dpr.training.reader import make_stream
from spacy_dpr.training.split import hold_out


def changed(line, change):
    (utterance,) = change(next(marked.parse(line, "sample"))).utterances
    return marked.format_text(utterance.text, utterance.marks)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("我到了，但是他們没来，谢谢<你>", "<我>到了，但是<他们>没来，谢谢<你>"),
        ("<你>看，她拿着我的伞", "<你>看，<她>拿着<我的>伞"),
        ("您坐", "<你>坐"),
        *(
            (kept, kept)
            for kept in [
                "你好",
                "你呢？",
                "我妈来了",
                "其他的人",
                "伞是我的",
                "给我看",
                "你们俩",
                "他人的事",
            ]
        ),
    ],
)
def test_deleting_pronouns(line, expected):
    assert changed(line, lambda each: delete_pronouns(each, 1, Random(0))) == expected


@pytest.mark.parametrize(
    ("line", "filler", "expected"),
    [
        ("“<我>来了，谢谢<你>！<它>3.5元。”", " ", "<我>来了 谢谢<你> <它>3.5元"),
        ("谢谢<你>，<我>走了", "", "谢谢<我>走了"),
        ("？？", " ", "？？"),
    ],
)
def test_dropping_punctuation_keeps_marks_in_place(line, filler, expected):
    assert changed(line, lambda each: drop_punctuation(each, filler)) == expected


@pytest.mark.parametrize(
    ("english", "links", "expected"),
    [
        ("But I don't know.", {(0, 0), (2, 2), (4, 3)}, "但是<我>不知道。"),
        ("Take your umbrella", {(0, 0), (2, 1), (2, 2)}, "把<你的>雨伞带上"),
        ("Thank you.", {(0, 0), (0, 1)}, "谢谢<你>。"),
        ("I know.", {(1, 1)}, "我知道。"),
        ("You know, fine.", {(1, 0), (3, 0)}, "好。"),
        ("He left.", set(), "走了。"),
    ],
)
def test_projection(english, links, expected):
    text, marks = marked.parse_text(expected)
    assert project(text, english, links) == marks


def test_the_stream_augments_mixes_and_brings_no_new_label(tmp_path):
    (tmp_path / "main.txt").write_text("A\t<你>看，我来了，她们走了\nB\t<我>知道", encoding="utf-8")
    (tmp_path / "extra.txt").write_text("[doc partial]\n<我>困了", encoding="utf-8")
    spacy.util.fix_random_seed(0)
    stream = make_stream(str(tmp_path / "main.txt"), str(tmp_path / "extra.txt"), deletion=0.5)
    docs = [example.reference for example in islice(stream(spacy.blank("zh")), 200)]
    assert {"困了", "看 来了 她们走了\n知道", "A\t看，我来了，她们走了\nB\t知道"} <= {
        doc.text for doc in docs
    }
    assert {mark.label for doc in docs for mark in read_gold(doc).marks} == {"我", "你"}


def test_splits_are_by_conversation_and_stable():
    conversations = list(marked.parse(MARKED, "sample"))
    train, dev = hold_out(conversations, 0.1)
    assert len(train) + len(dev) == 4
    assert set(train) - set(dev) == set(train) != set()
    assert set(hold_out(conversations[::-1], 0.1)[1]) == set(dev) != set()
    with pytest.raises(InputError, match="two different conversations"):
        hold_out(conversations[:1] * 2, 0.1)
