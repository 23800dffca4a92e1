"""The component through Thinc and cupy, against the CPU."""

from importlib.util import find_spec

import pytest
import spacy
import torch
import translation_support as translation
from support import CHAT, found, marked_examples, scores
from thinc.api import Adam

from spacy_dpr.cli import main

pytestmark = pytest.mark.skipif(
    not (torch.cuda.is_available() and find_spec("cupy")), reason="needs a GPU and cupy"
)


@pytest.fixture(autouse=True)
def back_to_the_cpu():
    yield
    spacy.require_cpu()


def results(weights):
    spacy.util.fix_random_seed(0)
    nlp = spacy.blank("zh")
    nlp.add_pipe("dropped_pronouns", config={"weights": weights, "runtime": "torch"})
    doc, examples, optimizer = nlp(CHAT), marked_examples(nlp), Adam(1e-4)
    losses = [nlp.update(examples, sgd=optimizer)["dropped_pronouns"] for _ in range(10)]
    return doc, losses, nlp.to_bytes()


@pytest.mark.parametrize("weights", ["fast", "accurate"])
def test_labels_and_loss_agree_and_training_works(weights):
    expected, expected_losses, _ = results(weights)
    spacy.require_gpu()
    doc, losses, saved = results(weights)
    assert found(doc) == found(expected)
    assert scores(doc) == pytest.approx(scores(expected), abs=1e-2)
    assert losses[0] == pytest.approx(expected_losses[0], rel=0.05)  # in bfloat16
    assert losses[-1] < losses[0]

    spacy.require_cpu()
    nlp = spacy.blank("zh")
    nlp.add_pipe("dropped_pronouns")
    assert found(nlp.from_bytes(saved)(CHAT))


def test_the_gpu_id_option(stand_in, tmp_path, capsys):
    (tmp_path / "a.txt").write_text("A\t到哪儿了？\n", encoding="utf-8")
    assert main(["annotate", str(tmp_path / "a.txt"), "--gpu-id", "0"]) == 0
    assert capsys.readouterr().out == "A\t你到哪儿了？\n"


@pytest.mark.parametrize("kind", ["gru", "masked"])
def test_pronoun_translation_trains_there_and_loads_on_the_cpu(kind, tmp_path):
    model = translation.GRU if kind == "gru" else translation.save_tiny_masked_lm(tmp_path / "base")
    spacy.require_gpu()
    nlp = translation.new_pipeline(model)
    translation.fit(nlp, translation.examples_of(nlp))
    assert nlp.evaluate(translation.examples_of(nlp))["pronoun_accuracy"] == 1
    nlp.to_disk(tmp_path / "saved")

    spacy.require_cpu()
    nlp = spacy.load(tmp_path / "saved")
    assert nlp.evaluate(translation.examples_of(nlp))["pronoun_accuracy"] == 1
