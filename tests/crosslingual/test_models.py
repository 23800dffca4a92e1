import pickle

import numpy as np
import pytest
import spacy
import torch
from spacy.tokens import Doc
from support import ROOT, python
from thinc.api import Adam
from translation_support import (
    EN_FR,
    GRU,
    NAME,
    TASK,
    document,
    examples_of,
    fit,
    new_pipeline,
    save_tiny_masked_lm,
)

from spacy_dpr import InputError
from spacy_dpr.architectures.torch_layer import network_of
from spacy_dpr.crosslingual import make_input, pretrained
from spacy_dpr.crosslingual.architectures.gru import sequences_of
from spacy_dpr.crosslingual.contexts import Reach, contexts_of
from spacy_dpr.crosslingual.docs import read_documents
from spacy_dpr.crosslingual.pairs import PAIRS
from spacy_dpr.crosslingual.pretrained import read_priors
from spacy_dpr.crosslingual.reader import excerpts

TEXT = "\n".join(sentence.line for sentence in document().sentences)
LABELS = ["elle", "ils", "OTHER", "cela", "OTHER"]


@pytest.fixture(scope="module")
def masked_lm(tmp_path_factory):
    pytest.importorskip("peft")
    return save_tiny_masked_lm(tmp_path_factory.mktemp("masked"))


@pytest.fixture(scope="module", params=["gru", "masked_lm"])
def trained(request):
    nlp = new_pipeline(GRU if request.param == "gru" else request.getfixturevalue("masked_lm"))
    fit(nlp, examples_of(nlp))
    return nlp


def shares(doc):
    return np.array([list(each.probabilities.values()) for each in doc._.pronoun_translations])


def initialized(model=GRU, **config):
    nlp = new_pipeline(model, **config)
    nlp.initialize(lambda: examples_of(nlp))
    return nlp


def test_overfits_and_survives_saving(trained, tmp_path):
    trained.to_disk(tmp_path)
    scores = spacy.load(tmp_path).evaluate(examples_of(trained))
    assert scores["pronoun_accuracy"] == 1
    assert scores["pronoun_macro_recall"] == 6 / 8  # the sample has no elles and no on
    assert shares(spacy.load(tmp_path)(TEXT)) == pytest.approx(shares(trained(TEXT)), abs=1e-6)


def test_records_point_at_the_placeholders_and_survive_bytes(trained):
    doc = Doc(trained.vocab).from_bytes(trained(f"\n{TEXT}\n".replace("\n", "\r\n")).to_bytes())
    records = doc._.pronoun_translations
    assert [each.label for each in records] == LABELS
    assert [each[:2] for each in records] == [(1, 0), (2, 0), (2, 1), (3, 0), (4, 0)]
    assert {doc.text[each.offset :][:8] for each in records} == {"REPLACE_"}
    assert tuple(records[0].probabilities) == EN_FR.classes
    assert shares(doc).sum(1) == pytest.approx(1)


def test_results_do_not_depend_on_the_batch(trained):
    long = make_input("it " * 300, "[MASK] " * 300 + "REPLACE_150" + " est" * 300, "0-300")
    alone = make_input("it", "REPLACE_0", "")
    texts = [long, TEXT, "", alone]
    for text, doc in zip(texts, trained.pipe(texts), strict=True):
        assert shares(doc) == pytest.approx(shares(trained(text)), abs=1e-4)


def test_text_that_is_no_input_is_refused(trained):
    with pytest.raises(InputError, match=r"line 6: .*make_input"):
        trained(f"{TEXT}\nIt is blue.")


def test_a_bare_initialize_keeps_the_weights(trained):
    trained.initialize()
    assert [each.label for each in trained(TEXT)._.pronoun_translations] == LABELS


def test_the_untrained_error_names_the_command(tmp_path):
    nlp = spacy.blank("xx")
    nlp.add_pipe(NAME, config={"pair": "de-en"})
    nlp.to_disk(tmp_path)
    for each in (nlp, spacy.load(tmp_path)):
        with pytest.raises(
            InputError, match=r"spacy project run crosslingual \. --vars.pair de-en"
        ):
            each("")


@pytest.mark.parametrize("config", [{"pair": "en-zh"}, {"balance": "even"}, {"weights": "fast"}])
def test_bad_settings_are_refused_at_once(config):
    with pytest.raises(InputError, match=next(iter(config))):
        new_pipeline(**config)


def test_the_main_path_does_not_import_the_package():
    script = """
import sys, spacy, spacy_dpr.cli
nlp = spacy.blank("zh")
nlp.add_pipe("dropped_pronouns")
nlp("到哪儿了？")
print([name for name in sys.modules if name.startswith("spacy_dpr.crosslingual")])
"""
    assert python("-c", script) == "[]\n"


def test_format_1_still_opens_and_pickles():
    folder = ROOT / "tests/data/format-1"
    nlp = pickle.loads(pickle.dumps(spacy.load(folder / "translation-pipeline")))
    assert [each.label for each in nlp(TEXT)._.pronoun_translations] == LABELS
    gold = read_documents(folder / "translation-gold.spacy", EN_FR)
    assert gold == [document(TASK.replace("ça\t", "cela\t"), "talk")]
    with pytest.raises(InputError, match="trained for en-fr, not en-de"):
        spacy.load(folder / "translation-pipeline", config={f"components.{NAME}.pair": "en-de"})


def test_the_default_network_has_the_papers_shape():
    nlp = spacy.blank("xx")
    model = nlp.add_pipe(NAME).model
    nlp.initialize(lambda: examples_of(nlp))
    network = network_of(model)
    assert [each.embedding_dim for each in network.embeddings.values()] == [90] * 5
    assert [(each.num_layers, each.hidden_size) for each in network.stacks] == [(2, 90)] * 8
    assert network.hidden.weight.shape == (256, 9 * 90)
    assert model.attrs["reach"] == Reach((50, 50), (50, 50), (0, 0))
    assert "est" not in network.ids["lemma"] and "." in network.ids["lemma"]  # seen once, and often


def test_contexts_are_read_outward():
    text = "\t\tA\tz|Z\t\nil\til\tb it is c\tw|W x|X REPLACE_1 y|Y REPLACE_3\t1-2 2-2"
    sentences = document(text.replace("il\til", "\t")).sentences

    def read(window, others):
        reach = Reach((window, window), (window, window), (others, others))
        return [
            " ".join(each) for each in sequences_of(next(contexts_of([sentences], reach)), window)
        ]

    assert read(50, 0) == [
        *("is it b", "it is c"),
        *("x w", "y REPLACE"),
        *("x w", "y "),
        *("x|x w|w", "y|y REPLACE"),
    ]
    assert read(2, 0)[:2] == ["is it", "it is"]
    assert read(50, 1)[0:4:2] == ["is it b a", "x w z"]


@pytest.mark.parametrize("kind", ["sentence", "cross-sentence", "masked"])
def test_which_models_read_the_preceding_sentence(kind, request):
    model = GRU | {"cross_sentence": kind == "cross-sentence"}
    nlp = initialized(request.getfixturevalue("masked_lm") if kind == "masked" else model)
    previous, line = TEXT.split("\n")[:2]
    assert np.array_equal(shares(nlp(line)), shares(nlp(f"{previous}\n{line}"))) == (
        kind == "sentence"
    )


def test_balancing():
    pipelines = {name: initialized(balance=name) for name in ("weights", "prior", "none")}
    counts = np.array([1, 1, 2, 1, 1, 1, 2, 2])  # absent classes count as the commonest
    weights = pipelines["weights"].get_pipe(NAME).class_weights()
    assert weights == pytest.approx(1 / counts / np.linalg.norm(1 / counts))

    plain = shares(pipelines["none"](TEXT))
    divided = plain / counts
    assert shares(pipelines["prior"](TEXT)) == pytest.approx(
        divided / divided.sum(1, keepdims=True)
    )
    gold = [EN_FR.classes.index(label) for label in LABELS]
    losses = -np.log(plain[range(len(gold)), gold])
    for name, wanted in (("weights", losses * weights[gold]), ("none", losses)):
        loss = pipelines[name].update(examples_of(pipelines[name], TASK), sgd=False)[NAME]
        assert loss == pytest.approx(wanted.mean(), rel=1e-4)


def test_the_untuned_model_is_the_masked_lm_head(masked_lm):
    from transformers import AutoModelForMaskedLM, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(masked_lm["name"])
    ids = tokenizer("It is blue. [SEP] [MASK] est bleue.", return_tensors="pt")["input_ids"]
    with torch.no_grad():
        logits = AutoModelForMaskedLM.from_pretrained(masked_lm["name"])(ids).logits
    words = logits[ids == tokenizer.mask_token_id][0].softmax(0)
    doc = initialized(masked_lm)(TEXT.split("\n")[1])
    found = doc._.pronoun_translations[0].probabilities["elle"]
    assert found == pytest.approx(
        words[tokenizer.convert_tokens_to_ids(["elle", "Elle"])].sum().item(), rel=1e-4
    )


def test_excerpts_label_one_sentence_and_cap_the_classes():
    found = list(excerpts([document()], EN_FR, 5, 0, None))
    assert sorted(len(each.sentences) for each in found) == [2, 3, 3, 3]
    for each in found:
        assert [bool(line.classes) for line in each.sentences[::-1]][:2] == [True, False]
    assert len(list(excerpts([document(TASK.splitlines()[1])] * 9, EN_FR, 0, 0, 4))) == 4


@pytest.mark.parametrize("pair", PAIRS)
def test_every_pair_has_priors_for_its_pronouns_and_classes(pair):
    shapes = {source: len(row) for source, row in read_priors(pair).items()}
    assert shapes == dict.fromkeys(PAIRS[pair].sources, len(PAIRS[pair].classes))


def test_pretrained_weights_predict_untrained_and_a_saved_copy_keeps_its_priors(
    masked_lm, tmp_path, monkeypatch
):
    nlp = new_pipeline(masked_lm, weights="pretrained")
    nlp.initialize()
    nlp.to_disk(tmp_path)
    before = shares(nlp(TEXT))
    assert before.sum(1) == pytest.approx(1)

    nlp.get_pipe(NAME).cfg["priors"] = {"they": [0, 0, 99, 0, 0, 0, 0, 0]}
    assert {each.label for each in nlp(TEXT)._.pronoun_translations} == {"elles"}
    monkeypatch.setattr(pretrained, "PRIORS", tmp_path / "gone.json")
    assert shares(spacy.load(tmp_path)(TEXT)) == pytest.approx(before)


def test_pretrained_weights_can_be_fine_tuned(masked_lm):
    nlp = new_pipeline(masked_lm, weights="pretrained")
    optimizer = Adam(0.02)
    losses = [nlp.update(examples_of(nlp), sgd=optimizer)[NAME] for _ in range(20)]
    assert losses[-1] < losses[0] / 2
