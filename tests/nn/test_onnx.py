import os
import pickle

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from support import python

from spacy_dpr.nn.base import CharBatch
from spacy_dpr.nn.fast import FastEncoder
from spacy_dpr.nn.onnx import fast as compiled

TURNS = st.lists(
    st.tuples(st.text("到了吗 ?", min_size=1, max_size=40), st.integers(0, 8)),
    min_size=1,
    max_size=9,
)
WINDOWS = st.lists(st.tuples(TURNS, st.booleans()), min_size=1, max_size=3)


def new_encoder():
    torch.manual_seed(0)
    encoder = FastEncoder(characters="到了 \n", width=32, depth=2, hidden=48, pairs=11)
    for parameter in encoder.parameters():
        parameter.data += 0.05 * torch.randn_like(parameter)
    return encoder.eval()


ENCODER = new_encoder()


def to_rows(windows):
    positions = [
        [
            (ord(character), turn, speaker, speaker % 3)
            for turn, (text, speaker) in enumerate(turns)
            for character in text + "\n"
        ]
        for turns, _ in windows
    ]
    longest = max(map(len, positions))
    grids = torch.tensor(
        [row + [(0, row[-1][1], 0, 0)] * (longest - len(row)) for row in positions]
    )
    slots = grids[..., 0].flatten().nonzero()[:, 0]
    return CharBatch(*grids.unbind(-1), torch.tensor([causal for _, causal in windows]), slots)


@given(WINDOWS)
def test_both_precisions_agree_with_torch(windows):
    rows = to_rows(windows)
    expected = ENCODER(rows).detach().numpy()
    assert np.abs(compiled.encode(ENCODER, rows, int8=False) - expected).max() < 1e-4
    assert 0 < np.abs(compiled.encode(ENCODER, rows, int8=True) - expected).mean() < 0.03


@given(WINDOWS)
def test_int8_results_are_exactly_the_same_in_any_batch(windows):
    alone = [compiled.encode(ENCODER, to_rows([window]), int8=True) for window in windows]
    assert np.array_equal(
        compiled.encode(ENCODER, to_rows(windows), int8=True), np.concatenate(alone)
    )


def test_it_follows_training_and_leaves_the_encoder_picklable():
    encoder, rows = new_encoder(), to_rows([([("到了", 1)], False)])
    before = compiled.encode(encoder, rows, int8=False)
    encoder(rows)[:, 0].sum().backward()
    torch.optim.SGD(encoder.parameters(), 0.1).step()
    after = compiled.encode(encoder, rows, int8=False)
    assert after != pytest.approx(before, abs=1e-2)
    assert after == pytest.approx(
        pickle.loads(pickle.dumps(encoder))(rows).detach().numpy(), abs=1e-4
    )


def test_telemetry_is_turned_off_unless_the_user_says_otherwise():
    script = """
import os, sys
class Watch:
    def find_spec(self, name, *_):
        if name == "onnxruntime":
            sys.exit(print(os.environ.get("ORT_DISABLE_TELEMETRY")))
sys.meta_path.insert(0, Watch())
from spacy_dpr.nn.onnx.session import _new_session
_new_session(b"")
"""
    clean = {key: value for key, value in os.environ.items() if key != "ORT_DISABLE_TELEMETRY"}
    assert python("-c", script, env=clean) == "1\n"
    assert python("-c", script, env=clean | {"ORT_DISABLE_TELEMETRY": "0"}) == "0\n"


@pytest.mark.parametrize(
    "edit",
    [
        lambda weight: weight.detach().zero_(),
        lambda weight: weight.data.mul_(-2),
        lambda weight: weight.data[3, :1].add_(5),
        lambda weight: setattr(weight, "data", torch.randn_like(weight)),
    ],
    ids=["in place", "through data", "one value", "replaced"],
)
def test_it_follows_any_edit_of_the_weights(edit):
    encoder, rows = new_encoder(), to_rows([([("到了", 1)], False)])
    before = compiled.encode(encoder, rows, int8=False)
    edit(encoder.blocks[0].attention_output.weight)
    expected = pytest.approx(encoder(rows).detach().numpy(), abs=1e-4)
    assert compiled.encode(encoder, rows, int8=False) == expected != before


@pytest.mark.parametrize("int8", [False, True])
def test_the_written_model_is_valid_onnx(int8):
    onnx = pytest.importorskip("onnx")
    model = onnx.load_from_string(compiled._write(ENCODER, int8))
    onnx.checker.check_model(model, full_check=True)
    assert {value.name for value in model.graph.input} == compiled._INPUTS.keys()
