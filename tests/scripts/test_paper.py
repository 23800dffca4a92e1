import re

import numpy as np
import pytest
from spacy.util import load_config
from support import MARKED, ROOT, script

from scripts.common.bootstrap import gain, resampled_scores
from scripts.paper import train
from scripts.paper.systems import SYSTEMS, runs_of
from spacy_dpr.formats import marked
from spacy_dpr.formats.labelled import read_labelled, write_labelled
from spacy_dpr.pipeline.scoring import Tally
from spacy_dpr.text.conversation import Mark
from spacy_dpr.training.split import split_hash

GOLD = [Mark(0, "我"), Mark(3, "你"), Mark(5, "你")]


def tallies(predictions):
    whole, each = Tally(), [Tally() for _ in predictions]
    for own, predicted in zip(each, predictions, strict=True):
        own.add(GOLD, predicted)
        whole.add(GOLD, predicted)
    return whole, each


def test_resampling_gives_the_scorers_figures():
    predictions = [GOLD[:1], [Mark(0, "他"), Mark(3, "你")], [], [Mark(1, "我")]]
    times = [2, 1, 0, 3]
    whole, _ = tallies([own for own, n in zip(predictions, times, strict=True) for _ in range(n)])
    scores = resampled_scores(tallies(predictions)[1], np.array([times]))
    assert {key: pytest.approx(whole.scores()[key]) for key in scores} == {
        key: value.item() for key, value in scores.items()
    }


def test_the_bootstrap_is_paired():
    uneven = [GOLD[:2], []] * 20
    _, base = tallies(uneven)
    assert gain([base], [base], "dpr_f") == (0, 0, 0)
    better = tallies([[*own, GOLD[2]] for own in uneven])[1]
    steady = gain([better], [base], "dpr_weighted_f")
    assert gain([better, base], [base], "dpr_weighted_f") == pytest.approx(np.array(steady) / 2)
    assert 0 < steady[1] < steady[0] < steady[2]
    lucky = gain([tallies(uneven[::-1])[1]], [base], "dpr_f")
    assert lucky[1] < lucky[0] == 0 < lucky[2]


def test_the_workflow_trains_each_system_once_and_tabulates_them(tmp_path, capsys):
    pytest.importorskip("jieba")

    for split in ("train", "dev", "test"):
        write_labelled(tmp_path / f"{split}.spacy", marked.parse(MARKED, "sample"))
    trained, table = tmp_path / "trained", tmp_path / "table.md"
    assert script("paper.table", tmp_path, trained, table) == 1
    config = ROOT / "configs/paper-small.cfg"
    assert script("paper.train", config, tmp_path, trained, "--vectors=zh_absent") == 1
    assert "spacy download zh_absent" in capsys.readouterr().err
    searched = 4 * len({system.encoder for system in SYSTEMS.values()})
    for expected in (searched + sum(system.seeds for system in SYSTEMS.values()), 0):
        assert script("paper.train", config, tmp_path, trained, "--max-steps", 1) == 0
        assert capsys.readouterr().err.count("Training ") == expected
    assert script("paper.table", tmp_path, trained, table) == 0
    rows = [
        row.split(" | ")
        for row in re.findall(r"(?m)^\| (?!System|---).*", table.read_text("utf-8"))
    ]
    assert [(row[0][2:], len(row)) for row in rows] == [
        (each.title, 9) for each in SYSTEMS.values()
    ]
    assert [row[0][2:] for row in rows if "±" in row[3]] == ["Transformer", "Transformer-GCRF"]
    runs = runs_of("full", trained)
    assert len({(run / "model-best/dropped_pronouns/model").read_bytes() for run in runs}) == 3

    configs = [load_config(trained / name / "model-best/config.cfg") for name in SYSTEMS]
    assert len({repr((each["components"], each["paths"])) for each in configs}) == len(SYSTEMS)
    # One speaker gives nothing away, and a batch of so many words holds as much text as before.
    alike = read_labelled(trained / "no-speakers/train.spacy")
    assert {line.speaker for each in alike for line in each.utterances} == {"A"}


def test_a_family_trains_at_the_rate_that_scored_best(tmp_path, monkeypatch):
    pytest.importorskip("jieba")
    rates = {}

    def score(self, name, folder, *, rate, **settings):
        rates[folder.name] = rate
        return -abs(rate - (0.006 if name == "bigru" else 0))

    monkeypatch.setattr(train._Trainer, "train", score)
    paths = (ROOT / "configs/paper-small.cfg", tmp_path, tmp_path)
    assert script("paper.train", *paths, "--systems", "bigru-gcrf", "full") == 0
    assert (rates["bigru-gcrf"], rates["full"], rates["full-2"]) == (0.006, 0.00067, 0.00067)


def test_the_splits_hold_each_long_dialogue_once(tmp_path):
    talks = [f"A\t<你>到了{n}吗\nB\t到了\n" * 4 for n in range(60)]
    others = ["A\t好\nB\t好\n", "A\t到了\n" * 9, "到了\n" * 9]
    for name, texts in (("train", talks[5:] + others), ("dev", talks[:5])):
        write_labelled(tmp_path / f"{name}.spacy", marked.parse("[doc]\n".join(texts), name))
    assert script("paper.data", tmp_path, tmp_path / "paper") == 0
    splits = [read_labelled(tmp_path / f"paper/{name}.spacy") for name in ("train", "dev", "test")]
    hashes = [split_hash(talk) for split in splits for talk in split]
    assert all(splits)
    assert len(hashes) == len(set(hashes)) == len(talks)
