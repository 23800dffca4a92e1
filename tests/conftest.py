import pytest
import spacy
from hypothesis import settings
from support import (
    FOLLOW_UPS,
    POINTER,
    STAND_IN,
    TINY,
    fit,
    marked_examples,
    model_config,
    new_pipeline,
)

from spacy_dpr.pipeline import serialization
from spacy_dpr.text.labels import LABELS

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def stand_in_folder(tmp_path_factory):
    nlp, folder = new_pipeline(TINY), tmp_path_factory.mktemp("weights")
    pipe = nlp.get_pipe("dropped_pronouns")
    for label in LABELS:
        pipe.add_label(label)
    fit(nlp, marked_examples(nlp, STAND_IN))
    pipe.cfg.update(threshold=0.3, model=model_config(TINY))
    pipe.to_disk(folder / "fast")

    nlp = spacy.blank("zh")
    pipe = nlp.add_pipe("pronoun_referents", config={"model": POINTER})
    fit(
        nlp,
        marked_examples(
            nlp, FOLLOW_UPS + FOLLOW_UPS.replace("user\t", "").replace("assistant\t", "")
        ),
        steps=80,
    )
    pipe.cfg["model"] = POINTER
    pipe.to_disk(folder / "referents")
    return folder


@pytest.fixture
def stand_in(stand_in_folder, monkeypatch):
    """A default pipeline, with a tiny overfitted model in place of the shipped weights.

    Tests of plumbing use it, so that new weights never change what they expect.
    """
    monkeypatch.setattr(serialization, "SHIPPED_FOLDER", stand_in_folder)
    nlp = spacy.blank("zh")
    nlp.add_pipe("dropped_pronouns")
    return nlp


@pytest.fixture
def resolving(stand_in):
    stand_in.add_pipe("pronoun_referents")
    return stand_in


@pytest.fixture(scope="session")
def overfit():
    nlp = new_pipeline(TINY)
    fit(nlp, marked_examples(nlp))
    return nlp


@pytest.fixture(scope="session")
def tiny_bert(tmp_path_factory):
    """A folder with a random two-layer BERT that knows the test sentences' characters."""
    transformers = pytest.importorskip("transformers")
    from support import MARKED

    folder = tmp_path_factory.mktemp("bert")
    pieces = [
        "[PAD]",
        "[UNK]",
        "[CLS]",
        "[SEP]",
        "[MASK]",
        *sorted(set(MARKED + "，？/") - set(" \t\n")),
    ]
    config = transformers.BertConfig(
        vocab_size=len(pieces),
        hidden_size=32,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=64,
        initializer_range=0.2,
    )
    spacy.util.fix_random_seed(0)
    transformers.BertModel(config).save_pretrained(folder)
    vocab = {piece: index for index, piece in enumerate(pieces)}
    transformers.BertTokenizer(vocab=vocab).save_pretrained(folder)
    return str(folder)
