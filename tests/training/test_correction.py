"""The steps of `spacy project run train`, on a user's few lines."""

import shlex
from itertools import islice

import pytest
from support import MARKED, ROOT, STAND_IN
from weasel.util import load_project_config

from spacy_dpr.cli import steps
from spacy_dpr.formats import marked
from spacy_dpr.training.general import read_general
from spacy_dpr.training.reader import make_epochs, make_stream
from spacy_dpr.training.split import count_marks, dev_share_for, hold_out


def run_as_on_windows(data, steps_to_train):
    """Run the project's `train`, with each command split as weasel splits it there."""
    overrides = {"vars.data": data, "vars.dev": data, "vars.max_steps": steps_to_train}
    overrides["vars.config"] = str(ROOT / "configs/finetune.cfg")
    commands = load_project_config(ROOT, overrides=overrides)["commands"]
    for line in next(command for command in commands if command["name"] == "train")["script"]:
        assert steps.main(shlex.split(line, posix=False)[3:]) == 0


@pytest.mark.parametrize(
    ("text", "steps_to_train", "verdict"),
    [
        (STAND_IN, 1, "Training did not help"),
        (MARKED.replace("<我>", "<她>"), 60, "Training helped"),
    ],
    ids=["nothing to learn", "a new habit"],
)
def test_the_report_says_whether_training_helped(
    stand_in, tmp_path, monkeypatch, capsys, text, steps_to_train, verdict
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my chats.txt").write_text(text, encoding="utf-8")
    run_as_on_windows("my chats.txt", steps_to_train)
    output, errors = capsys.readouterr()
    assert "| Your held-out data | Before |" in output
    assert "| General chat | After |" in output
    assert output.splitlines()[-1].startswith(verdict)
    assert "warning: the held-out data has only" in errors


@pytest.mark.parametrize("count", [15, 100])
def test_enough_is_held_out_or_else_a_quarter(count):
    text = "".join(f"[doc]\n<你>到{number}楼了？\n" + "<我>到了\n" * 9 for number in range(count))
    conversations = list(marked.parse(text, "sample"))
    _, dev = hold_out(conversations, dev_share_for(conversations))
    assert min(100, count * 2.5) <= count_marks(dev) <= count * 3


def test_an_epoch_ends_and_holds_its_share_of_general_text(stand_in, tmp_path):
    (path := tmp_path / "own.txt").write_text("<你>到鼋头渚了？", encoding="utf-8")
    texts = [example.text for example in make_epochs(str(path), general_share=0.4)(stand_in)]
    general = sum(len(text) for text in texts if "鼋" not in text)
    assert general / sum(map(len, texts)) == pytest.approx(0.4, abs=0.08)
    assert len(list(islice(make_stream(str(path))(stand_in), 2000))) == 2000


def test_general_chat_is_held_out_of_the_general_text():
    assert set(read_general("train")).isdisjoint(read_general("dev"))
    assert count_marks(read_general("dev")) > 500
