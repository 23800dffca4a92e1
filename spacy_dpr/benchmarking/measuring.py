"""Measures one system: reads a JSON `Task` from standard input, and prints the figures as JSON."""

import json
import sys
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import spacy
import torch
from spacy.language import Language
from thinc.api import Model, get_torch_default_device

from ..architectures.batching import Batch
from ..architectures.model import head_of
from ..architectures.torch_layer import network_of
from ..errors import InputError, MissingDependencyError
from ..formats.pieces import SEPARATION, Piece, utterance_piece
from ..inference.live import LiveChat
from ..inference.streaming import annotate_files
from ..inference.writers import WRITERS
from ..pipeline.loading import component_of, use_gpu
from ..text.conversation import find_turns
from ..text.labels import LABELS
from .systems import BENCHMARKED

_LIVE_MESSAGES = 500


@dataclass(frozen=True)
class Task:
    system: str
    #: A conversation each, with `speaker<TAB>` prefixes.
    texts: list[str]
    threads: int
    gpu_id: int
    #: How long each measurement is repeated for, at least.
    seconds: float
    #: `time.time()` just before this process was started.
    started: float


def _durations(work: Callable[[], Any], seconds: float) -> Iterator[float]:
    """Yield the time of one call after another, until `seconds` have passed."""
    deadline = time.perf_counter() + seconds
    while True:
        start = time.perf_counter()
        work()
        if get_torch_default_device().type == "cuda":
            torch.cuda.synchronize()
        yield time.perf_counter() - start
        if time.perf_counter() >= deadline:
            return


def _read_all(system: Any, texts: Sequence[str]) -> None:
    deque(system.pipe(texts), maxlen=0)


def _messages(text: str) -> list[dict[str, Any]]:
    return [
        {"text": text[turn.start : turn.end], "speaker": turn.speaker} for turn in find_turns(text)
    ]


def _live(nlp: Language, task: Task) -> dict[str, float]:
    """The messages form one long chat, so that nearly all of them have context to read."""
    chat, messages = LiveChat(nlp), cycle(_messages("\n".join(task.texts)))
    chat.add(next(messages))
    durations = _durations(lambda: chat.add(next(messages)), 4 * task.seconds)
    milliseconds = 1000 * np.array(list(islice(durations, _LIVE_MESSAGES)))
    return {
        "live_messages": len(milliseconds),
        "live_median_ms": float(np.median(milliseconds)),
        "live_p99_ms": float(np.quantile(milliseconds, 0.99)),
    }


def _operations(encoder: Any, batch: Batch) -> int:
    """Count the multiplications and additions in the fast encoder's matrix products."""
    weights = sum(
        layer.weight.numel() for layer in encoder.modules() if isinstance(layer, torch.nn.Linear)
    )
    attention = 2 * encoder.settings["width"] * encoder.settings["depth"]
    return sum(2 * item.length * (weights + attention * item.length) for item in batch.items)


def _breakdown(nlp: Language, task: Task) -> dict[str, float]:
    """Time the tokenizer and the network inside whole runs. This leaves `nlp` instrumented."""
    spent: Counter[str] = Counter()
    model = component_of(nlp).model
    layer, head = model.get_ref("encoder"), head_of(model)

    def timed(name: str, function: Callable[..., Any], *args: Any) -> Any:
        start = time.perf_counter_ns()
        result = function(*args)
        spent[name] += time.perf_counter_ns() - start
        return result

    def encode(wrapper: Model, batch: Batch, is_train: bool) -> Any:
        spent["operations"] += _operations(network_of(layer), batch)
        batch.rows(torch.device("cpu"))  # builds the arrays, which is not the network's work
        return timed("encoder", layer, batch, is_train)

    nlp.tokenizer = partial(timed, "tokenizer", nlp.tokenizer)
    model.layers[model.layers.index(layer)] = Model(
        "timed", encode, layers=[layer], attrs=layer.attrs
    )
    network_of(head).emissions = partial(timed, "mlp", network_of(head).emissions)
    total = 1e9 * sum(_durations(partial(_read_all, nlp, task.texts), task.seconds))
    tokenizer, network = spent["tokenizer"] / total, (spent["encoder"] + spent["mlp"]) / total
    return {
        "tokenizer_share": tokenizer,
        "network_share": network,
        "other_share": 1 - tokenizer - network,
        "encoder_gflops": spent["operations"] / spent["encoder"],
    }


def _product_rate(seconds: float) -> float:
    matrix = torch.rand(2048, 2048)
    return 2 * len(matrix) ** 3 / min(_durations(lambda: matrix @ matrix, seconds / 4)) / 1e9


def _scaling(nlp: Language, task: Task, rate: float) -> dict[str, float]:
    """Compare what `annotate` does with one process and with two, at one thread each."""
    pieces: list[Piece] = []
    for text in task.texts:
        pieces += [
            utterance_piece(message["text"], 0, len(message["text"]), message["speaker"])
            for message in _messages(text)
        ]
        pieces.append(SEPARATION)
    pieces *= max(round(2 * task.seconds * rate / sum(map(len, task.texts))), 1)

    def annotate(n_process: int) -> None:
        deque(WRITERS["same"](annotate_files(nlp, [pieces], labels=LABELS, n_process=n_process)), 0)

    torch.set_num_threads(1)
    one, two = (next(_durations(partial(annotate, count), 0)) for count in (1, 2))
    torch.set_num_threads(task.threads)
    return {"two_processes": one / two}


def _peak_megabytes() -> float | None:
    """Linux alone counts this process apart from the one that started it."""
    status = Path("/proc/self/status")
    return (
        int(status.read_text().partition("VmHWM:")[2].split()[0]) / 1024
        if status.exists()
        else None
    )


def measure(task: Task) -> dict[str, Any]:
    torch.set_num_threads(task.threads)
    use_gpu(task.gpu_id)
    spacy.blank("zh")  # spaCy's own start counts in the cold start, but not as loading
    loading = time.perf_counter()
    system = BENCHMARKED[task.system](task.texts)
    _read_all(system, ["到哪儿了？"])
    figures: dict[str, Any] = {
        "load_s": time.perf_counter() - loading,
        "cold_start_s": time.time() - task.started,
    }
    _read_all(system, task.texts[:3])
    passes = list(_durations(partial(_read_all, system, task.texts), task.seconds))
    rate = sum(map(len, task.texts)) / median(passes)
    figures |= {"characters_per_s": rate, "passes": len(passes), "peak_mb": _peak_megabytes()}
    if task.system in ("fast", "accurate"):
        figures |= _live(system, task)
    if task.gpu_id < 0 and task.system == "fast":
        figures |= _scaling(system, task, rate) | {"product_gflops": _product_rate(task.seconds)}
    if task.gpu_id < 0 and task.system.startswith("fast"):
        figures |= _breakdown(system, task)
    return figures


if __name__ == "__main__":
    try:
        with redirect_stdout(sys.stderr):
            result = measure(Task(**json.load(sys.stdin)))
    except (MissingDependencyError, InputError) as error:
        result = {"skipped": str(error)}
    json.dump(result, sys.stdout)
