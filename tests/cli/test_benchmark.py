import json

import pytest
import torch
from spacy.util import load_config, registry
from support import CHAT, ROOT

from spacy_dpr.benchmarking import measuring, systems
from spacy_dpr.benchmarking.tagger import BertTagger
from spacy_dpr.cli import main


def test_it_reports_every_figure(tmp_path, capsys):
    options = ["--characters", "300", "--seconds", "0.05", "--threads", "1"]
    output = tmp_path / "speed.json"
    assert main(["benchmark", "--systems", "fast", *options, "-o", str(output)]) == 0
    report, fast = capsys.readouterr().out, json.loads(output.read_bytes())["systems"]["fast"]
    assert f"| fast | {fast['characters_per_s']:,.0f} |" in report
    assert f"{fast['two_processes']:.2f} times" in report
    assert 0 < fast["live_median_ms"] <= fast["live_p99_ms"]
    assert 0 < fast["load_s"] < fast["cold_start_s"]
    assert all(0 < fast[f"{part}_share"] < 1 for part in ("tokenizer", "network", "other"))


def test_the_paper_system_is_the_paper_config():
    config = load_config(ROOT / "configs/paper.cfg")["components"]["dropped_pronouns"]
    expected = registry.resolve({"model": config["model"]})["model"].layers[0]
    encoder = (
        systems.BENCHMARKED["paper"]([CHAT]).get_pipe("dropped_pronouns").model.get_ref("encoder")
    )
    assert encoder.attrs["options"] == expected.attrs["options"]
    assert encoder.init.args == expected.init.args


def test_the_tagger_reads_every_character_once(tiny_bert):
    tagger = BertTagger(tiny_bert, torch.device("cpu"))
    tagger._model.classifier.bias.data[1] = 100
    texts = ["到了" * 400, "好"]
    for text, doc in zip(texts, tagger.pipe(texts), strict=True):
        assert {offset for offset, _ in doc.user_data["marks"]} == set(range(len(text)))


def test_a_baseline_is_measured_without_the_components_figures(tiny_bert, monkeypatch):
    monkeypatch.setattr(systems, "BERT", tiny_bert)
    task = measuring.Task("bert-tagger", [CHAT], torch.get_num_threads(), -1, 0.01, 0)
    figures = measuring.measure(task)
    assert figures["characters_per_s"] > 0
    assert "live_median_ms" not in figures


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--threads", "0"], "--threads"),
        (["--seconds", "nan"], "--seconds"),
        (["a.txt"], "no text"),
    ],
)
def test_bad_input_is_refused(arguments, cause, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.txt").write_text("\n[doc]\n")
    assert main(["benchmark", *arguments]) == 1
    assert cause in capsys.readouterr().err
