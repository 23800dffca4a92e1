import json
from pathlib import Path

import pysubs2
import pytest

from spacy_dpr.cli import annotate, main

pytestmark = pytest.mark.usefixtures("stand_in")

SRT = "1\n00:00:01,000 --> 00:00:02,000\n{\\an8}<i>到哪儿了？</i>\nWhere are you?\n"


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in/season").mkdir(parents=True)
    Path("in/season/a.srt").write_text(SRT, encoding="utf-8")
    Path("in/b.csv").write_text("发送人;内容\n甲;到哪儿了？\n", encoding="gb18030")
    Path("in/cover.png").write_bytes(b"\0")


def test_a_folder_is_mirrored():
    assert main(["annotate", "in", "-o", "out"]) == 0
    assert Path("out/b.csv").read_text("utf-8") == "\ufeff发送人;内容\n甲;你到哪儿了？\n"
    assert Path("out/season/a.srt").read_text("utf-8") == SRT.replace("到", "你到")
    assert pysubs2.load("out/season/a.srt")[0].end == 2000
    assert main(["annotate", "in", "-o", "pages", "--to", "html"]) == 0
    assert "<mark>你<sub>" in Path("pages/season/a.srt.html").read_text("utf-8")


def test_records_and_label_filter(capsys):
    assert main(["annotate", "in/b.csv", "--to", "jsonl"]) == 0
    record = json.loads(capsys.readouterr().out)
    assert record.pop("pronouns")[0].items() >= {"offset": 0, "label": "你"}.items()
    assert record == {
        "conversation": 0,
        "utterance": 0,
        "speaker": "甲",
        "text": "到哪儿了？",
        "restored_text": "你到哪儿了？",
    }
    assert main(["annotate", "in/season/a.srt", "--labels", "他,她"]) == 0
    assert capsys.readouterr().out == SRT


def test_marked_output_separates_conversations(capsys):
    Path("a.json").write_text('[[{"role": "u", "content": "[doc]"}], [{"text": "[doc]"}]]')
    assert main(["annotate", "a.json", "--marked"]) == 0
    assert capsys.readouterr().out == "u\t[doc]\n[doc]\n\t[doc]\n"


def test_two_processes_give_the_same_file(capsys):
    Path("a.txt").write_text("A\t到哪儿了？\nB\t 不知道\n[doc]\n" * 30, encoding="utf-8")
    assert [main(["annotate", "a.txt", "--n-process", n, "-o", n]) for n in "12"] == [0, 0]
    assert Path("1").read_bytes() == Path("2").read_bytes() != Path("a.txt").read_bytes()


def test_a_file_gives_the_same_records_alone_and_in_a_folder():
    Path("in/a.txt").write_text("他們走了\n[doc]\n去哪儿了", encoding="utf-8")
    Path("in/c.txt").touch()
    assert main(["annotate", "in", "-o", "out", "--to", "jsonl", "--n-process", "2"]) == 0
    for name in ("a.txt", "b.csv", "c.txt", "season/a.srt"):
        assert main(["annotate", f"in/{name}", "-o", "alone", "--to", "jsonl"]) == 0
        assert Path(f"out/{name}.jsonl").read_bytes() == Path("alone").read_bytes()


def test_one_bad_file_stops_a_folder_before_any_output(capsys):
    Path("in/z.jsonl").write_text("{")
    assert main(["annotate", "in", "-o", "out"]) == 1
    assert "z.jsonl:1" in capsys.readouterr().err
    assert not Path("out").exists()


def test_a_folder_run_lists_what_it_passes_over_and_ends_with_a_summary(capsys, monkeypatch):
    for folder in ("in/.git", "in/locked"):
        Path(folder).mkdir()
    Path("in/users.json").write_text('[{"id": 1}]')
    Path("in/book.xlsx").touch()
    iterdir = Path.iterdir

    def listing(folder):
        if folder.name == "locked":
            raise PermissionError
        return iterdir(folder)

    monkeypatch.setattr(Path, "iterdir", listing)
    assert main(["annotate", "in", "-o", "out"]) == 0
    *listed, summary = capsys.readouterr().err.splitlines()
    assert [line.removeprefix("passed over in/").partition(":")[0] for line in listed] == [
        *(".git", "book.xlsx", "cover.png", "locked", "users.json")
    ]
    assert summary == (
        "2 utterances read, 1 line passed over (no Chinese: 1), 2 pronouns inserted; "
        "decoded as gb18030"
    )
    assert main(["annotate", "in", "-o", "out", "--quiet"]) == 0
    assert capsys.readouterr().err == "passed over in/locked: unreadable\n"


def test_no_chinese_is_a_warning(capsys):
    Path("a.txt").write_text("Where are you?\n今どこ\n", encoding="utf-8")
    assert main(["annotate", "a.txt"]) == 0
    assert capsys.readouterr().err.startswith("warning: no Chinese speech was read; try --from")


@pytest.mark.parametrize(
    ("options", "edited"),
    [([], [1, 2]), (["--roles", "user"], [1]), (["--roles", "System,gpt"], [0, 2])],
)
def test_roles_are_chosen(capsys, options, edited):
    roles = ("system", "human", "assistant")
    Path("a.json").write_text(json.dumps([{"role": role, "text": "到哪儿了？"} for role in roles]))
    assert main(["annotate", "a.json", "--threshold", "0", *options]) == 0
    messages = json.loads(capsys.readouterr().out)
    assert [at for at, entry in enumerate(messages) if entry["text"] != "到哪儿了？"] == edited


def test_ctrl_c_leaves_a_file_that_was_being_rewritten_in_place(monkeypatch):
    def interrupted(results):
        yield "half"
        raise KeyboardInterrupt

    monkeypatch.setitem(annotate.WRITERS, "same", interrupted)
    assert main(["annotate", "in/season/a.srt", "-o", "in/season/a.srt"]) == 130
    assert [path.read_text("utf-8") for path in Path("in/season").iterdir()] == [SRT]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["in"], "name an output folder"),
        (["in/b.csv", "-o", "new/"], "new/: is a folder"),
        (["in", "-o", "in"], "must not be"),
        (["in/b.csv", "-o", "in/b.csv", "--marked"], "overwrite the input"),
        (["in/b.csv", "--labels", "俺"], "unknown label '俺'"),
        (["in/b.csv", "--encoding", "rot13"], "unknown encoding"),
        (["in/b.csv", "--encoding", "utf-8"], "b.csv:1: not utf-8"),
        (["in/b.csv", "--speaker-column", "谁"], "no column is headed '谁'"),
        (["in/b.csv", "--n-process", "0"], "1 or more processes"),
    ],
)
def test_bad_options_are_refused(capsys, arguments, cause):
    assert main(["annotate", *arguments]) == 1
    assert cause in capsys.readouterr().err
