"""The `certainty` setting, by every route that `threshold` takes."""

import json

import pytest
import spacy
from spacy.tokens import Doc
from support import TINY, fit, found, marked_examples, new_pipeline

from spacy_dpr import LiveChat, render
from spacy_dpr.cli import main, steps

# Who has left is a toss-up, and who has eaten is not.
GOLD = "<我>走了\n[doc]\n<他>走了\n[doc]\n<我>走了\n[doc]\n<你>吃了吗\n"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    nlp, path = new_pipeline(TINY), tmp_path_factory.mktemp("certainty")
    fit(nlp, marked_examples(nlp, GOLD), steps=80)
    nlp.get_pipe("dropped_pronouns").cfg.update(threshold=0.2, certainty=0.8)
    nlp.to_disk(path / "pipeline")
    (path / "gold.txt").write_text(GOLD, "utf-8")
    (path / "in.txt").write_text("走了\n[doc]\n吃了吗\n", "utf-8")
    return path


def load(folder, **settings):
    return spacy.load(folder / "pipeline", config={"components": {"dropped_pronouns": settings}})


@pytest.mark.parametrize(
    ("settings", "unsure_is_reported"),
    [
        ({}, False),
        ({"threshold": 0.2}, True),
        ({"certainty": 0.5}, True),
        ({"threshold": 0.2, "certainty": 0.8}, False),
    ],
)
def test_every_route_applies_the_same_cutoffs(folder, capsys, settings, unsure_is_reported):
    nlp, expected = load(folder, **settings), "我走了" if unsure_is_reported else "走了"
    assert nlp("走了")._.restored_text == LiveChat(nlp).add("走了").restored_text == expected
    flags = [f"--{name}={value}" for name, value in settings.items()]
    assert (
        main(["annotate", str(folder / "in.txt"), f"--pipeline={folder / 'pipeline'}", *flags]) == 0
    )
    assert capsys.readouterr().out == f"{expected}\n[doc]\n你吃了吗\n"


def test_records_hold_the_doubt_through_json_and_bytes(folder):
    nlp = load(folder, certainty=0.0)
    doc = nlp("走了")
    (record,) = doc._.dropped_pronouns
    assert record.certainty == pytest.approx(2 / 3, abs=0.05)
    assert [label for label, _ in record.alternatives] == ["我", "他", "你"]
    assert json.loads(json.dumps(record.to_dict())) == record.to_dict()
    (copy,) = Doc(nlp.vocab).from_bytes(doc.to_bytes())._.dropped_pronouns
    assert copy.to_dict() == record.to_dict()


def test_the_page_shows_unsure_places_only_when_asked(folder, capsys):
    doc = load(folder)("走了")
    assert (found(doc), doc[0]._.dropped_pronoun) == ([], None)
    assert "我/他?</span>走了" in render(doc, unsure=True)
    assert "我/他" not in render(doc)
    command = ["annotate", str(folder / "in.txt"), f"--pipeline={folder / 'pipeline'}", "--unsure"]
    assert (main(command), main([*command, "--to=html"])) == (1, 0)
    assert "我/他?" in capsys.readouterr().out
    doc[0]._.dropped_pronoun = "她"
    assert "我/他?" not in render(doc, unsure=True)


def test_evaluate_reports_found_and_wrong(folder, capsys):
    command = ["evaluate", str(folder / "gold.txt"), f"--pipeline={folder / 'pipeline'}"]
    assert (main(command), main([*command, "--certainty=0"])) == (0, 0)
    lines = [line for line in capsys.readouterr().out.splitlines() if line.startswith("found")]
    assert lines == ["found 25.0, wrong 0.0", "found 75.0, wrong 25.0"]


@pytest.mark.parametrize(("limit", "expected"), [(0.12, []), (0.3, [(0, "我")])])
def test_tuning_stores_what_finds_the_most_within_the_limit(folder, tmp_path, limit, expected):
    load(folder).to_disk(tmp_path)
    assert (
        steps.main(["tune", str(tmp_path), str(folder / "gold.txt"), f"--max-wrong={limit}"]) == 0
    )
    nlp = spacy.load(tmp_path)
    assert (found(nlp("走了")), found(nlp("吃了吗"))) == (expected, [(0, "你")])
