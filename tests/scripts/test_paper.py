import re

import numpy as np
import pytest
from spacy.util import load_config
from support import MARKED, ROOT, script

from scripts.common.bootstrap import gain, resampled_scores
from scripts.paper.systems import SYSTEMS
from spacy_dpr.formats import marked
from spacy_dpr.formats.labelled import read_labelled, write_labelled
from spacy_dpr.pipeline.scoring import Tally
from spacy_dpr.text.conversation import Mark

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
    assert gain(base, base, "dpr_f") == (0, 0, 0)
    steady = gain(tallies([[*own, GOLD[2]] for own in uneven])[1], base, "dpr_weighted_f")
    assert 0 < steady[1] < steady[0] < steady[2]
    lucky = gain(tallies(uneven[::-1])[1], base, "dpr_f")
    assert lucky[1] < lucky[0] == 0 < lucky[2]


def test_the_workflow_trains_each_system_once_and_tabulates_them(tmp_path, capsys):
    pytest.importorskip("jieba")

    for split in ("train", "dev", "test"):
        write_labelled(tmp_path / f"{split}.spacy", marked.parse(MARKED, "sample"))
    trained, table = tmp_path / "trained", tmp_path / "table.md"
    assert script("paper.table", tmp_path, trained, table) == 1
    for expected in (len(SYSTEMS), 0):
        capsys.readouterr()
        config = ROOT / "configs/paper-small.cfg"
        assert script("paper.train", config, tmp_path, trained, "--max-steps", 1) == 0
        assert capsys.readouterr().err.count("Training ") == expected
    assert script("paper.table", tmp_path, trained, table) == 0
    rows = [
        row.split(" | ")
        for row in re.findall(r"(?m)^\| (?!System|---).*", table.read_text("utf-8"))
    ]
    assert [(row[0][2:], len(row)) for row in rows] == [
        (each.title, 9) for each in SYSTEMS.values()
    ] * 2

    configs = [load_config(trained / name / "model-best/config.cfg") for name in SYSTEMS]
    assert len({repr((each["components"], each["paths"])) for each in configs}) == len(SYSTEMS)
    silent = read_labelled(trained / "no-speakers/train.spacy")
    assert {line.speaker for each in silent for line in each.utterances} == {None}
