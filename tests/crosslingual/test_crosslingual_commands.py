import random
from functools import partial

import pytest
import spacy
from spacy.cli.train import train
from support import ROOT, SHARED, needs_shared, script
from translation_support import EN_FR, GRU, NAME, TASK, document, save_tiny_masked_lm

from scripts.crosslingual.systems import VARIANTS
from spacy_dpr.cli import main
from spacy_dpr.crosslingual import component, read_task
from spacy_dpr.crosslingual.architectures.masked_lm import build_masked_lm
from spacy_dpr.crosslingual.docs import write_documents

PIPELINE = ROOT / "tests/data/format-1/translation-pipeline"


def crosslingual(*arguments):
    return main(["crosslingual", *map(str, arguments)])


def relabelled(*classes):
    rests = (line.split("\t", 2)[2] for line in TASK.splitlines())
    return "".join(f"{own}\t\t{rest}\n" for own, rest in zip(classes, rests, strict=False))


@pytest.fixture
def gold(tmp_path):
    (tmp_path / "gold.tsv").write_text(TASK, "utf-8")
    return tmp_path / "gold.tsv"


@needs_shared
@pytest.mark.parametrize(
    ("folder", "predictions", "recall", "right"),
    [
        ("discomt-gold", "results/final.output.txt", "62.79", "837 of 1105"),
        ("teddev", "baseline/baseline_result.csv", "49.58", "498 of 747"),
    ],
)
def test_the_official_scores(capsys, folder, predictions, recall, right):
    data = SHARED / "data/discomt2015"
    gold = data / "resources/test" / folder / "data.csv"
    assert crosslingual("score", gold, data / predictions, "--pair", "en-fr") == 0
    first, second = capsys.readouterr().out.splitlines()[:2]
    assert first == f"Macro recall: {recall}" and right in second


def test_macro_recall_divides_by_the_whole_class_list(gold, tmp_path, capsys):
    (tmp_path / "found").write_text(relabelled("", "il", "ils OTHER", "ca", "il"), "utf-8")
    assert crosslingual("score", gold, tmp_path / "found", "--pair", "en-fr") == 0
    output = capsys.readouterr().out
    assert output.startswith("Macro recall: 31.25\nAccuracy: 60.00 (3 of 5)\n")  # 2.5 / 8
    assert "| OTHER | 2 | 1 | 1 | 100.00 | 50.00 | 66.67 |" in output
    assert "| il | 0 | 2 | 0 |" in output


@pytest.mark.parametrize(
    ("classes", "cause"),
    [
        (("", "il"), "found has 2"),
        (("", "il", "ils", "ce", "ce"), "found:3: expected 2 classes"),
        (("", "es", "ils on", "ce", "ce"), "found:2: expected a class of en-fr"),
    ],
)
def test_predictions_that_do_not_fit_the_gold(gold, tmp_path, capsys, classes, cause):
    (tmp_path / "found").write_text(relabelled(*classes), "utf-8")
    assert crosslingual("score", gold, tmp_path / "found", "--pair", "en-fr") == 1
    assert cause in capsys.readouterr().err


def test_predict_writes_a_submission_and_never_reads_the_gold(tmp_path, capsys):
    path = tmp_path / "input.tsv"
    for text in (relabelled(*[""] * 5), relabelled("", "on", "on on", "on", "on")):
        path.write_text(text, "utf-8")
        assert crosslingual("predict", path, "--pipeline", PIPELINE) == 0
        assert capsys.readouterr().out == relabelled("", "elle", "ils OTHER", "cela", "OTHER")
    assert crosslingual("predict", path, "--pipeline", PIPELINE.with_name("pipeline")) == 1
    assert f"no {NAME} component" in capsys.readouterr().err


def test_build_with_given_alignments(tmp_path, capsys):
    texts = {"en": "It sleeps\n", "de": "Sie schläft\n", "links": "0-0 1-1\n"}
    for name, text in texts.items():
        (tmp_path / name).write_text(text, "utf-8")
    source, target, links = (tmp_path / name for name in texts)
    arguments = ("build", source, target, "--pair", "en-de", "--alignments", links)
    assert crosslingual(*arguments) == 0
    assert capsys.readouterr().out == "sie\tSie\tIt sleeps\tREPLACE_0 schläft\t0-0 1-1\n"
    links.write_text("0-2\n")
    assert crosslingual(*arguments) == 1
    assert "links:1: the alignment 0-2" in capsys.readouterr().err


def test_build_aligns_raw_text(tmp_path):
    pytest.importorskip("eflomal")
    pytest.importorskip("sacremoses")
    rng = random.Random(0)
    pronouns = [("it", "il"), ("they", "elles"), ("we", "nous")]
    rows = [(rng.choice(pronouns), rng.randrange(9)) for _ in range(60)]
    for side, name in enumerate(("en", "fr")):
        text = "".join(f"{words[side]} {name}{verb}.\n" for words, verb in rows)
        (tmp_path / name).write_text(f"<d>\n{text}<d>\n{text}")
    output = tmp_path / "task.tsv"
    assert (
        crosslingual("build", tmp_path / "en", tmp_path / "fr", "--pair=en-fr", "-o", output) == 0
    )
    _, second = read_task(output, "en-fr")
    wanted = [() if french == "nous" else (french,) for (_, french), _ in rows]
    # The aligner samples, and takes no seed.
    assert sum(map(tuple.__eq__, (each.classes for each in second.sentences), wanted)) >= 54


@pytest.mark.parametrize(
    "config", sorted(ROOT.glob("configs/crosslingual-*.cfg")), ids=lambda path: path.stem
)
def test_stock_spacy_train_fits_converted_data_with_every_config(config, gold, tmp_path):
    corpus = tmp_path / "gold.spacy"
    assert crosslingual("convert", gold, "--pair", "en-fr", "-o", corpus) == 0
    overrides = {"paths.train": str(corpus), "paths.dev": str(corpus)}
    overrides |= {"training.max_steps": 50, "training.eval_frequency": 50}
    if config.stem == "crosslingual-pretrained":
        pytest.importorskip("peft")
        model = save_tiny_masked_lm(tmp_path / "base")
        overrides["training.optimizer.learn_rate.initial_rate"] = 0.03
    else:
        model = GRU
        overrides["training.optimizer.learn_rate"] = 0.02
    overrides |= {f"components.{NAME}.model.{key}": value for key, value in model.items()}
    train(config, tmp_path / "out", overrides=overrides)
    assert spacy.load(tmp_path / "out/model-best").meta["performance"]["pronoun_accuracy"] == 1


def test_the_workflow_trains_each_variant_and_tests_it_once(tmp_path, capsys):
    def step(name, *arguments):
        return script(f"crosslingual.{name}", *arguments)

    variants = [name for name in VARIANTS if name != "pretrained"]
    trained, table = tmp_path / "trained", tmp_path / "table.md"
    training = (ROOT / "configs", tmp_path, trained, "--pairs=en-fr", "--max-steps=1", "--systems")
    assert step("train", *training, "gru") == step("evaluate", tmp_path, trained, table) == 1
    for split in ("train", "dev", "test"):
        write_documents(tmp_path / f"en-fr/{split}.spacy", [document()], EN_FR)
    stamps = []
    for expected in (len(variants), 0):
        capsys.readouterr()
        assert step("train", *training, " ".join(variants)) == 0
        assert capsys.readouterr().err.count("Training ") == expected
        assert step("evaluate", tmp_path, trained, table) == 0
        stamps.append([path.stat().st_mtime_ns for path in sorted(trained.glob("*/*/*.tsv"))])
    assert stamps[0] == stamps[1] and len(stamps[0]) == len(variants)
    rows = [row.split(" | ")[1:4] for row in table.read_text("utf-8").splitlines()[2:-1]]
    assert rows == [[name, "5", "5"] for name in variants]
    configs = (spacy.util.load_config(path) for path in trained.glob("*/*/model-best/config.cfg"))
    assert len({repr(each["components"]) for each in configs}) == len(variants)


def test_predicting_with_pretrained_weights(gold, tmp_path, capsys, monkeypatch):
    pytest.importorskip("peft")
    name = save_tiny_masked_lm(tmp_path / "model")["name"]
    monkeypatch.setattr(component, "build_masked_lm", partial(build_masked_lm, name, layers=1))
    assert crosslingual("predict", gold, "--weights", "pretrained") == 1
    assert "needs --pair" in capsys.readouterr().err
    assert crosslingual("predict", gold, "--weights", "pretrained", "--pair", "en-fr") == 0
    classes = [line.split("\t")[0].split() for line in capsys.readouterr().out.splitlines()]
    assert list(map(len, classes)) == [0, 1, 2, 1, 1]
    assert crosslingual("predict", gold, "--pipeline", PIPELINE, "--pair", "de-en") == 1
