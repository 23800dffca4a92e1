import io
import json
import sys

import pytest
from spacy.tokens import DocBin
from support import MARKED, ROOT

from spacy_dpr.cli import main
from spacy_dpr.formats.labelled import read_labelled

pytestmark = pytest.mark.usefixtures("stand_in")

PIPELINE = ["--pipeline", str(ROOT / "tests/data/format-1/pipeline")]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "gold.txt").write_text(MARKED, encoding="utf-8")
    return tmp_path


def test_annotate_changes_nothing_but_the_pronouns(folder):
    text = "[doc]\r\nA\t票买好了\r\n\r\nA\t明天出发 \r\n[doc]\r\nA\t票买好了\r\nB\t明天出发"
    (folder / "in.txt").write_bytes(text.encode())
    assert main(["annotate", "in.txt", "-o", "out.txt", *PIPELINE]) == 0
    expected = text.replace("A\t明", "A\t我明").replace("B\t明", "B\t你明")
    assert (folder / "out.txt").read_bytes() == expected.encode()


def test_annotate_marks_standard_input(monkeypatch, capsys):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO("A\t到哪儿了？\n".encode())))
    assert main(["annotate", "-", "--marked"]) == 0
    assert capsys.readouterr().out == "A\t<你>到哪儿了？\n"


def test_convert_then_evaluate(folder, capsys):
    assert main(["convert", "gold.txt", "-o", "gold.spacy"]) == 0
    assert len(DocBin().from_disk("gold.spacy")) == 4
    assert capsys.readouterr().out == ""
    assert main(["evaluate", "gold.spacy", "-o", "scores.json", *PIPELINE]) == 0
    assert capsys.readouterr().out.splitlines()[1].split() == [
        "micro",
        "10",
        "100.0",
        "100.0",
        "100.0",
    ]
    assert json.loads((folder / "scores.json").read_bytes())["dpr_weighted_f"] == 1


def test_the_correction_loop_keeps_literal_marks_and_lists_errors(folder, capsys):
    (folder / "in.txt").write_text("A\t到哪儿了？\nB\t1<2，写作<我>\\<\n", encoding="utf-8")
    assert main(["annotate", "in.txt", "--marked", "--labels", "你", "-o", "marked.txt"]) == 0
    draft = (folder / "marked.txt").read_text("utf-8")
    (folder / "marked.txt").write_text(draft.replace("<你>到", "<她>到"), encoding="utf-8")
    assert main(["convert", "marked.txt", "-o", "gold.spacy"]) == 0
    lines = read_labelled(folder / "gold.spacy")[0].utterances
    assert [line.text for line in lines] == ["到哪儿了？", "1<2，写作<我>\\<"]
    assert main(["evaluate", "gold.spacy", "--errors"]) == 0
    listed = "conversation 1, utterance 1\n  gold   A\t<她>到哪儿了？\n  found  A\t<你>到哪儿了？"
    assert listed in capsys.readouterr().out


def test_delete_pronouns(folder):
    (folder / "in.txt").write_text("A\t我到了\n[doc]\n她呢", encoding="utf-8")
    assert main(["delete-pronouns", "in.txt", "-o", "out.txt", "--rate", "1"]) == 0
    assert (folder / "out.txt").read_text(
        "utf-8"
    ) == "[doc partial]\nA\t<我>到了\n[doc partial]\n她呢\n"


def test_project_pronouns(folder):
    pytest.importorskip("eflomal")
    verbs = {"走": "leave", "吃": "eat", "睡": "sleep", "跑": "run", "唱": "sing"}
    subjects = {"我": "I", "他": "he", "狗": "dogs", "猫": "cats"}
    pairs = [(one + two, f"{subjects[one]} {verbs[two]}") for one in subjects for two in verbs] * 30
    pairs += list(verbs.items()) * 30 + [("[doc]", "[doc]"), ("睡", "I sleep")]
    for name, side in zip(("zh.txt", "en.txt"), zip(*pairs, strict=True), strict=True):
        (folder / name).write_text("\n".join(side), encoding="utf-8")
    assert main(["project-pronouns", "zh.txt", "en.txt", "-o", "out.spacy"]) == 0
    last = read_labelled(folder / "out.spacy")[-1]
    assert (last.supervision, last.utterances[0].marks[0][:2]) == ("partial", (0, "我"))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["annotate", "missing.txt"], "missing.txt: No such file"),
        (["annotate", "gold.txt", "--threshold", "2"], "threshold from 0 to 1"),
        (["annotate", "gold.txt", "--pipeline", "nowhere"], "nowhere: cannot load"),
        (["convert", "bad.txt"], "bad.txt:2: unknown label <拟>"),
        (["evaluate", "bad.txt"], "bad.txt:2: unknown label <拟>"),
        (["project-pronouns", "gold.txt", "bad.txt"], "bad.txt has 2"),
    ],
)
def test_bad_input_gives_one_line_and_no_output(folder, capsys, arguments, cause):
    (folder / "bad.txt").write_text("好\n<拟>走", encoding="utf-8")
    assert main([*arguments, "-o", "out"]) == 1
    out, error = capsys.readouterr()
    assert (out, error.count("\n"), cause in error) == ("", 1, True)
    assert not (folder / "out").exists()
