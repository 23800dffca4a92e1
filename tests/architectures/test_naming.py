import pickle

import pytest
import spacy
import torch
from support import fit, found, marked_examples, new_pipeline, scores

from spacy_dpr import LiveChat, make_doc
from spacy_dpr.architectures import naming
from spacy_dpr.architectures.batching import Batch
from spacy_dpr.architectures.model import namer_of
from spacy_dpr.text.transcript import by_character

pytest.importorskip("peft")

CHAT = "A\t到哪儿了？\nB\t刚下地铁，马上到\nA\t好，我在门口等"


def encoder(folder, **settings):
    shape = {"name": folder, "layers": 1, "rank": 4, "mixed_precision": False}
    return {"@architectures": "spacy_dpr.BertEncoder.v1", **shape, **settings}


@pytest.fixture(scope="module")
def named(tiny_bert):
    nlp = new_pipeline(encoder(tiny_bert, naming_layers=2))
    fit(nlp, marked_examples(nlp))
    return nlp


def component(nlp):
    return nlp.get_pipe("dropped_pronouns")


@pytest.mark.parametrize(
    ("longest", "expected"), [(99, "甲:_到了\n乙:等_\n"), (7, "到了\n等你们\n")]
)
def test_masks_and_speakers_are_written_in_as_far_as_they_fit(overfit, longest, expected):
    windows = component(overfit).plan().windows({0: by_character("A\t到了\nB\t等你们")})
    masked, kept = naming._with_masks(Batch([], windows).rows("cpu"), {0: 0, 4: 2}, longest)
    text = "".join(map(chr, masked.codes[0].tolist())).replace(naming.MASK, "_")
    assert text == expected
    assert [text[slot] for slot in masked.slots] == ["_"] * len(kept)


def test_the_naming_pass_alone_learns_the_labels(named, monkeypatch):
    joined = scores(named(CHAT))
    monkeypatch.setattr(naming, "_NAMING_SHARE", 1.0)
    assert named.evaluate(marked_examples(named))["dpr_f"] >= 0.9
    assert scores(named(CHAT)) != joined


def test_runtimes_and_saved_copies_agree(named, tmp_path):
    named.to_disk(tmp_path)
    with component(named).using(runtime="torch"):
        expected = scores(named(CHAT))
    for copy in (spacy.load(tmp_path), pickle.loads(pickle.dumps(named))):
        for runtime in ("torch", "onnx"):
            with component(copy).using(runtime=runtime):
                assert scores(copy(CHAT)) == pytest.approx(expected, abs=1e-3)


def test_live_chat_equals_the_batch(named):
    messages = [
        dict(zip(("speaker", "text"), it.split("\t"), strict=True)) for it in CHAT.split("\n")
    ]
    chat = LiveChat(named)
    live = [record.score for message in messages for record in chat.add(message).pronouns]
    with component(named).using(lookahead=0):
        assert live == pytest.approx(scores(named(make_doc(named, messages))), abs=1e-3)
    assert live


def test_a_config_with_no_naming_pass_fine_tunes_weights_that_have_one(named, tiny_bert, tmp_path):
    named.to_disk(tmp_path)
    nlp = new_pipeline(encoder(tiny_bert))
    component(nlp).initialize(lambda: marked_examples(nlp), source=str(tmp_path))
    component(nlp).add_label("自己")
    assert found(nlp(CHAT)) == found(named(CHAT)) != []
    before = namer_of(component(nlp).model).output.weight.clone()
    nlp.update(marked_examples(nlp), sgd=nlp.create_optimizer())
    assert not torch.equal(namer_of(component(nlp).model).output.weight, before)
