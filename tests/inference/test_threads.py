"""One pipeline behind many threads."""

import pickle
import sys
from concurrent.futures import ThreadPoolExecutor
from contextvars import Context
from threading import Barrier

import pytest
import spacy
import torch
from support import CHAT, TINY, marked_examples, new_pipeline
from thinc.api import Adam, NumpyOps, use_ops

from spacy_dpr import LiveChat
from spacy_dpr.architectures import torch_layer
from spacy_dpr.pipeline import shipped

TEXTS = [CHAT[cut:] for cut in range(0, 48, 2)]


@pytest.fixture(autouse=True)
def frequent_switches():
    before = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(before)


def in_threads(work, items):
    barrier = Barrier(8)
    with ThreadPoolExecutor(8, initializer=barrier.wait) as pool:
        return list(pool.map(work, items))


def records(nlp):
    return lambda text: [record.to_dict() for record in nlp(text)._.dropped_pronouns]


@pytest.mark.parametrize("runtime", ["onnx-int8", "onnx", "torch"])
def test_threads_give_the_serial_results_from_first_use(stand_in, runtime, monkeypatch):
    loads, load = [], shipped.load_weights
    monkeypatch.setattr(shipped, "load_weights", lambda *a, **k: loads.append(1) or load(*a, **k))
    nlp = spacy.blank("zh")
    nlp.add_pipe("dropped_pronouns", config={"runtime": runtime, "threshold": 0.01})
    assert in_threads(records(nlp), TEXTS) == list(map(records(nlp), TEXTS))
    assert len(loads) == 1


@pytest.mark.parametrize("encoder", [TINY, {"@architectures": "spacy_dpr.BiGRUEncoder.v1"}])
def test_dropout_stays_off_in_threads_after_training(encoder):
    nlp = new_pipeline(encoder)
    examples = marked_examples(nlp)
    nlp.initialize(lambda: examples)
    nlp.update(examples, drop=0.5, sgd=Adam())
    nlp = pickle.loads(pickle.dumps(nlp))
    with nlp.get_pipe("dropped_pronouns").using(runtime="torch", threshold=0):
        assert in_threads(records(nlp), TEXTS) == list(map(records(nlp), TEXTS))


def test_live_chats_share_a_pipeline(stand_in):
    def talk(text):
        chat = LiveChat(stand_in)
        return [chat.add(line[2:], line[:1]).pronouns for line in text.split("\n")]

    assert in_threads(talk, TEXTS) == list(map(talk, TEXTS))


def test_weights_that_load_in_another_thread_go_where_the_component_was_made(stand_in, monkeypatch):
    nlp = spacy.blank("zh")
    with use_ops("numpy"), monkeypatch.context() as patch:
        patch.setattr(shipped, "get_torch_default_device", lambda: torch.device("meta"))
        component = nlp.add_pipe("dropped_pronouns")
    ops = component.model.ops = NumpyOps()
    Context().run(component.ensure_ready)  # as in a new thread
    assert {torch_layer.device_of(layer).type for layer in component.model.layers} == {"meta"}
    assert all(layer.ops is ops for layer in component.model.walk())


def test_cuda_autocast_reaches_the_network(overfit):
    encoder = overfit.get_pipe("dropped_pronouns").model.get_ref("encoder")
    seen = []
    hook = torch_layer.network_of(encoder).register_forward_pre_hook(
        lambda *_: seen.append(torch.is_autocast_enabled("cuda"))
    )
    torch.set_autocast_enabled("cuda", True)  # `torch.autocast` refuses without a GPU
    try:
        with hook, overfit.get_pipe("dropped_pronouns").using(runtime="torch"):
            overfit(CHAT)
    finally:
        torch.set_autocast_enabled("cuda", False)
    assert seen == [True]
