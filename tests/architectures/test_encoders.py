import random

import pytest
import spacy
import torch
from support import (
    CHAT,
    MARKED,
    TINY,
    by_utterance,
    fit,
    marked_examples,
    model_config,
    new_pipeline,
    scores,
)
from thinc.api import Adam

from spacy_dpr import errors
from spacy_dpr.architectures.model import head_of
from spacy_dpr.architectures.plan import InferencePlan
from spacy_dpr.architectures.torch_layer import network_of
from spacy_dpr.pipeline.docs import transcript_of

PAPER = {
    "@architectures": "spacy_dpr.PaperEncoder.v1",
    **{"word_width": 16, "width": 32, "depth": 1, "hidden": 32, "mixed_precision": False},
}
CNN = {
    "@architectures": "spacy.HashEmbedCNN.v2",
    **{"width": 32, "depth": 2, "embed_size": 300, "window_size": 1, "maxout_pieces": 2},
    **{"subword_features": False, "pretrained_vectors": False},
}


@pytest.fixture
def encoders(request):
    def bert():
        name = request.getfixturevalue("tiny_bert")
        return {"@architectures": "spacy_dpr.BertEncoder.v1", "name": name, "layers": 1, "rank": 4}

    def baseline(name):
        return lambda: {
            "@architectures": f"spacy_dpr.{name}Encoder.v1",
            "word_width": 16,
            "width": 32,
        }

    baselines = {name: baseline(name) for name in ("BiGRU", "NRM", "NDPR")}
    return {"paper": lambda: PAPER, "tok2vec": lambda: CNN, "bert": bert, **baselines} | {
        "MEPR": lambda: MEPR
    }


@pytest.mark.parametrize("name", ["paper", "bert", "tok2vec", "BiGRU", "NRM", "NDPR", "MEPR"])
def test_each_encoder_overfits_saves_and_keeps_the_components_promises(name, encoders, tmp_path):
    nlp = new_pipeline(encoders[name]())
    fit(nlp, marked_examples(nlp), steps=150)
    nlp.to_disk(tmp_path)
    nlp = spacy.load(tmp_path)
    assert nlp.evaluate(marked_examples(nlp))["dpr_f"] == 1
    assert [doc.text for doc in nlp.pipe(["", "\n", "。"])] == ["", "\n", "。"]

    pipe = nlp.get_pipe("dropped_pronouns")
    pipe.threshold = 0
    alone = scores(nlp(CHAT))
    renamed = CHAT.replace("A\t", "我\t")
    assert scores(next(nlp.pipe([renamed, "走" * 700, "好"]))) == pytest.approx(alone, abs=1e-3)
    assert nlp("走" * 700)._.dropped_pronouns[-1].offset > 670

    pipe.lookahead = 0
    opening = scores(nlp("\n".join(CHAT.split("\n")[:2])))
    assert scores(nlp(CHAT))[: len(opening)] == pytest.approx(opening, abs=1e-3)


def test_loaded_adapters_predict_as_before_and_go_on_learning(encoders):
    nlp = new_pipeline(encoders["bert"]())
    examples = marked_examples(nlp)
    fit(nlp, examples, steps=20)
    pipe = nlp.get_pipe("dropped_pronouns")
    pipe.threshold, pipe.runtime = 0, "torch"
    before = scores(nlp(CHAT))
    pipe.from_bytes(pipe.to_bytes())
    assert scores(nlp(CHAT)) == pytest.approx(before, abs=1e-4)

    adapters = list(network_of(pipe.model.get_ref("encoder")).adapted.parameters())
    nlp.update(examples, sgd=False)
    assert all(each.grad.any() for each in adapters if each.requires_grad)
    assert scores(nlp(CHAT)) == pytest.approx(before, abs=1e-4)


@pytest.mark.parametrize("loaded", [False, True])
def test_bert_agrees_in_every_runtime(encoders, loaded):
    nlp = new_pipeline(encoders["bert"]())
    fit(nlp, marked_examples(nlp), steps=20)
    pipe = nlp.get_pipe("dropped_pronouns")
    if loaded:
        pipe.from_bytes(pipe.to_bytes())
    transcripts = {0: transcript_of(nlp.make_doc(CHAT)), 1: transcript_of(nlp.make_doc("好"))}
    exact, onnx, int8 = (
        pipe.model.get_ref("encoder").predict(
            next(InferencePlan.of(pipe.model, runtime=each).batches([], transcripts))
        )
        for each in ("torch", "onnx", "onnx-int8")
    )
    assert onnx == pytest.approx(exact, abs=1e-4)
    assert 1e-4 < abs(int8 - exact).mean() < 0.05


@pytest.mark.parametrize(
    ("switches", "horizontal", "vertical"),
    [({"chains": "none"}, False, False), ({"chains": "horizontal"}, True, False), ({}, True, True)],
)
def test_chain_switches_decide_which_transitions_learn(switches, horizontal, vertical):
    nlp = new_pipeline(TINY, **switches)
    losses = fit(nlp, marked_examples(nlp), steps=10)
    gcrf = network_of(head_of(nlp.get_pipe("dropped_pronouns").model)).gcrf
    learned = [bool(matrix.abs().max() > 1e-4) for matrix in (gcrf.horizontal, gcrf.vertical)]
    assert learned == [horizontal, vertical]
    assert losses[-1] < losses[0]


@pytest.mark.parametrize(("refine", "label"), [(True, "你"), (False, "pleonastic")])
def test_refinement_reads_overt_pronouns_across_interjections(refine, label):
    nlp = new_pipeline(TINY, refine=refine)
    fit(nlp, marked_examples(nlp), steps=0)
    pipe = nlp.get_pipe("dropped_pronouns")
    vertical = network_of(head_of(pipe.model)).gcrf.vertical
    ids = {label: index for index, label in enumerate(pipe.labels, 1)}
    with torch.no_grad():
        vertical[:, ids["pleonastic"]] = 20
        vertical[ids["我"], ids["你"]] = 25
    assert by_utterance(nlp("我到了\n哈哈\n走吧"))[-1] == (2, label)


def listening_pipeline(kind, request):
    spacy.util.fix_random_seed(0)
    nlp = spacy.blank("zh")
    if kind == "tok2vec":
        nlp.add_pipe("tok2vec", config={"model": CNN})
        listener = {"@architectures": "spacy.Tok2VecListener.v1", "width": 32, "upstream": "*"}
    else:
        nlp.add_pipe(
            "transformer", config={"model": {"name": request.getfixturevalue("tiny_bert")}}
        )
        listener = {
            "@architectures": "spacy-transformers.TransformerListener.v1",
            "pooling": {"@layers": "reduce_mean.v1"},
        }
    nlp.add_pipe("dropped_pronouns", config={"model": model_config(listener)})
    return nlp


@pytest.mark.parametrize("kind", ["tok2vec", "transformer"])
def test_a_listener_trains_and_fails_loudly_without_its_upstream(kind, request):
    nlp = listening_pipeline(kind, request)
    fit(nlp, marked_examples(nlp, MARKED), steps=150, rate=0.005)
    assert nlp.evaluate(marked_examples(nlp))["dpr_f"] == 1
    assert [doc.text for doc in nlp.pipe(["", "走"])] == ["", "走"]
    assert nlp("")._.dropped_pronouns == []
    with pytest.raises(ValueError, match="missing or disabled"):
        nlp("走吧", disable=[kind])
    nlp.get_pipe("dropped_pronouns").lookahead = 0
    with pytest.raises(ValueError, match="lookahead cannot"):
        nlp("走吧")


def test_a_missing_extra_says_what_to_install(monkeypatch):
    monkeypatch.setattr(errors, "find_spec", lambda module: None)
    nlp = spacy.blank("zh")
    nlp.add_pipe("dropped_pronouns", config={"weights": "accurate"})
    with pytest.raises(RuntimeError, match=r'pip install ".\[accurate\]"'):
        nlp("走吧")


def test_a_folder_with_no_base_model_gives_the_cause(tmp_path):
    pytest.importorskip("peft")
    nlp = new_pipeline({"@architectures": "spacy_dpr.BertEncoder.v1", "name": str(tmp_path)})
    with pytest.raises(RuntimeError, match=r"cannot load the base model.*\(ValueError"):
        fit(nlp, marked_examples(nlp))


MEPR = {"@architectures": "spacy_dpr.MEPREncoder.v1", "buckets": 4099}


def test_mepr_is_log_linear_under_no_hidden_layer():
    nlp = new_pipeline(MEPR, hidden=0, chains="none")
    fit(nlp, marked_examples(nlp), steps=60, rate=0.03)
    assert nlp.evaluate(marked_examples(nlp))["dpr_f"] == 1
    head = network_of(head_of(nlp.get_pipe("dropped_pronouns").model)).eval()
    vectors, kinds = torch.randn(2, 32), torch.zeros(3, dtype=torch.long)
    odds = head.emissions(torch.cat([vectors, vectors.mean(0, keepdim=True)]), kinds).diff()
    assert torch.allclose(odds[:2].mean(0), odds[2], atol=1e-4)


@pytest.mark.parametrize("annotation", ["tag_", "dep_"])
def test_mepr_reads_the_annotations_of_earlier_components(annotation):
    nlp = new_pipeline(MEPR, hidden=0)
    examples = marked_examples(nlp, "<我>走了\n[doc]\n<你>走了\n")
    for example, value in zip(examples, "ab", strict=True):
        setattr(example.predicted[0], annotation, value)
    fit(nlp, examples, steps=40, rate=0.05)
    assert [nlp(each.predicted)._.restored_text for each in examples] == ["我走了", "你走了"]


@pytest.mark.parametrize("width", [8, 16, 40])
def test_word_encoders_start_from_the_pipelines_vectors(width):
    nlp = new_pipeline(PAPER)
    near, far = torch.randn(2, width).numpy()
    for word, vector in {"到": near, "等": near, "票": far}.items():
        nlp.vocab.set_vector(word, vector)
    nlp.get_pipe("dropped_pronouns").initialize(lambda: marked_examples(nlp))
    network = network_of(nlp.get_pipe("dropped_pronouns").model.get_ref("encoder"))
    first, same, other = (network.words.weight[network.ids[word], :width] for word in "到等票")
    assert torch.allclose(first, same, atol=1e-4)
    assert torch.cosine_similarity(first, other, dim=0) < -0.99


def test_the_papers_encoder_learns_what_only_the_context_tells():
    """The last line is always the same, and a cue two or three lines back decides its pronoun."""
    rng, cues = random.Random(0), {"哥": "他", "姐": "她", "猫": "它"}

    def conversations(count):
        for _ in range(count):
            lines = [rng.choices("东南西北红黄蓝绿", k=4) for _ in range(3)]
            lines[rng.randrange(2)][rng.randrange(4)] = cue = rng.choice(list(cues))
            yield "\n".join(["[doc]", *map("".join, lines), f"<{cues[cue]}>来了\n"])

    nlp = new_pipeline(PAPER, chains="none")

    def examples(count):
        return marked_examples(nlp, "".join(conversations(count)))

    nlp.initialize(lambda: examples(40))
    optimizer = Adam(0.005)
    for _ in range(180):
        nlp.update(examples(16), sgd=optimizer)
    assert nlp.evaluate(examples(40))["dpr_f"] > 0.9
