"""The networks on other devices, with torch alone."""

import copy

import pytest
import torch
from torch.overrides import TorchFunctionMode

from spacy_dpr.graph import OPEN, SKIPPED
from spacy_dpr.nn.base import CharBatch
from spacy_dpr.nn.baselines import BiGRUEncoder, NDPREncoder, WindowEncoder
from spacy_dpr.nn.bert import BertEncoder
from spacy_dpr.nn.fast import FastEncoder
from spacy_dpr.nn.forest import Forest
from spacy_dpr.nn.head import Head
from spacy_dpr.nn.paper import PaperEncoder, Utterances

TEXTS = ["到了\n好\n", "走\n\0\0\0"]
SLOTS = [0, 1, 2, 3, 4, 5, 6]
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


def rows(device):
    codes = [list(map(ord, text)) for text in TEXTS]
    turns = torch.tensor([[0, 0, 0, 1, 1], [0] * 5])
    values = (codes, turns, turns + 1, 2 * turns, [True, False], SLOTS)
    return CharBatch(*(torch.as_tensor(each).to(device) for each in values))


def utterances(device):
    tokens = torch.tensor([[[2, 1, 0]] * 5, [[3, 2, 0], [2, 1, 1]] + [[0, 0, 0]] * 3])
    return Utterances(tokens.to(device), tokens.flip(0).to(device), torch.tensor(SLOTS).to(device))


def bert():
    transformers, _ = map(pytest.importorskip, ("transformers", "peft"))
    sizes = dict(hidden_size=8, num_hidden_layers=2, num_attention_heads=2, intermediate_size=8)
    model = transformers.BertModel(transformers.BertConfig(vocab_size=5, **sizes))
    pieces = {"[UNK]": 1, "[CLS]": 2, "[SEP]": 3, "到": 4}
    return BertEncoder(model, pieces, name="", layers=1, rank=2)


WORDS = dict(words=["到", "了"], word_width=4, width=8)
ENCODERS = {
    "fast": (lambda: FastEncoder(characters="到了", width=8, depth=1, hidden=8, pairs=7), rows),
    "bert": (bert, rows),
    "paper": (lambda: PaperEncoder(**WORDS, depth=1, heads=2, hidden=8), utterances),
    "bigru": (lambda: BiGRUEncoder(**WORDS), utterances),
    "nrm": (lambda: WindowEncoder(**WORDS, reach=2), utterances),
    "ndpr": (lambda: NDPREncoder(**WORDS, sentences=3), utterances),
}


@pytest.fixture(params=ENCODERS)
def model(request):
    torch.manual_seed(0)
    build, inputs = ENCODERS[request.param]
    encoder = build()
    head = Head(width=encoder(inputs("cpu")).shape[1], hidden=8, n_labels=3)
    return torch.nn.ModuleList([encoder, head]), inputs


def prepared(model, device):
    """Return a function that gives the loss, the marginals and the best path."""
    networks, inputs = model
    encoder, head = copy.deepcopy(networks).to(device)
    graph = dict(lengths=[3, 2, 1, 1], roles=[OPEN, 1, SKIPPED, OPEN], clause_counts=[2, 2])
    settings = {
        "forest": Forest.build(**graph, device=device),
        "kinds": torch.zeros(len(SLOTS), dtype=torch.long, device=device),
    }
    allowed = (torch.arange(len(SLOTS))[:, None] % 3 == torch.arange(3)).to(device)
    arguments = inputs(device)

    def run():
        vectors = encoder(arguments).float()
        loss = head(vectors, **settings, naming=1.0, allowed=allowed)
        loss.backward()
        with torch.no_grad():
            return loss, head(vectors, **settings), head(vectors, **settings, best_path=True)

    return run


class RecordDevices(TorchFunctionMode):
    def __init__(self):
        super().__init__()
        self.devices = set()

    def __torch_function__(self, function, types, args=(), kwargs=None):
        result = function(*args, **kwargs or {})
        if isinstance(result, torch.Tensor):
            self.devices.add(result.device.type)
        return result


@pytest.mark.parametrize("training", [False, True])
def test_every_tensor_is_made_on_the_inputs_device(model, training):
    """A meta tensor has no values, so a copy to the host would raise too."""
    model[0].train(training)
    model[0][1].dropout.p = 0.1
    getattr(model[0][0], "dropout", torch.nn.Dropout()).p = 0.1
    run = prepared(model, "meta")
    with RecordDevices() as record:
        shapes = [tuple(result.shape) for result in run()]
    assert record.devices == {"meta"}
    assert shapes == [(1,), (7, 3), (7, 4)]


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])
def test_mixed_precision_keeps_the_gcrf_in_float32(model, device):
    model[0].eval()
    expected = prepared(model, "cpu")()
    with torch.autocast(device, torch.bfloat16):
        results = prepared(model, device)()
    torch.testing.assert_close(results, expected, rtol=0.03, atol=0.01, check_device=False)


@needs_gpu
def test_the_gpu_agrees_with_the_cpu(model):
    model[0].eval()
    expected, results = (prepared(model, device)() for device in ("cpu", "cuda"))
    torch.testing.assert_close(results, expected, rtol=1e-3, atol=1e-4, check_device=False)
