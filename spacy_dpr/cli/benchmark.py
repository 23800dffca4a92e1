"""`spacy-dpr benchmark`"""

import json
import os
import platform
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import asdict
from itertools import cycle, groupby
from pathlib import Path
from typing import Any

import torch

from ..benchmarking.measuring import Task
from ..benchmarking.systems import BENCHMARKED
from ..errors import InputError
from ..formats.detection import detect_format, read_pieces
from ..formats.pieces import ReadOptions
from ..formats.textfile import open_text
from ..pipeline.loading import use_gpu
from ..text.conversation import Conversation, flatten
from .common import AddCommand, add_encoding_option, markdown_table, note, write_output

_SAMPLE = Path(__file__).parent.parent / "benchmarking/sample.txt"
_SPEED = {
    "characters_per_s": ("Characters/s", "{:,.0f}"),
    "ratio": ("× BERT tagger", "{:.2f}"),
    "live_median_ms": ("Live median, ms", "{:.1f}"),
    "live_p99_ms": ("Live 99th, ms", "{:.1f}"),
    "load_s": ("Load, s", "{:.2f}"),
    "cold_start_s": ("Cold start, s", "{:.1f}"),
    "peak_mb": ("Peak MB", "{:,.0f}"),
}
_BREAKDOWN = {
    "tokenizer_share": ("Tokenizer", "{:.0%}"),
    "network_share": ("Network", "{:.0%}"),
    "other_share": ("Graph, GCRF and annotations", "{:.0%}"),
    "encoder_gflops": ("Encoder, GFLOP/s", "{:.0f}"),
}


def _texts(input_path: Path | None, encoding: str | None, characters: int) -> list[str]:
    """Return the input's first conversations, repeated if they are too few."""
    texts: list[str] = []
    with open_text(input_path or _SAMPLE, encoding) as file:
        pieces = read_pieces(file, detect_format(file), ReadOptions())
        runs = groupby(pieces, lambda piece: piece.separates)
        said = (tuple(piece.utterance for piece in run if piece.utterance) for _, run in runs)
        room = characters
        for utterances in cycle(filter(None, said)):
            texts.append(flatten(Conversation(utterances))[0][:room])
            if (room := room - len(texts[-1])) <= 0:
                return texts
    raise InputError(f"{file.name}: no text to read")


def _measure(
    system: str, texts: list[str], threads: int, gpu_id: int, seconds: float
) -> dict[str, Any]:
    note(f"measuring {system}")
    task = Task(system, texts, threads, gpu_id, seconds, time.time())
    limits = dict.fromkeys(("OMP_NUM_THREADS", "RAYON_NUM_THREADS"), str(threads))
    result = subprocess.run(
        [sys.executable, "-m", Task.__module__],
        input=json.dumps(asdict(task)).encode(),
        capture_output=True,
        env=os.environ | limits,
    )
    if result.returncode:
        cause = result.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise ChildProcessError(f"{system} failed with status {result.returncode}: {cause}")
    return json.loads(result.stdout)


def _table(results: dict[str, Any], columns: dict[str, tuple[str, str]]) -> Iterator[str]:
    rows = [
        [
            name,
            *(
                form.format(figures[key]) if figures.get(key) else ""
                for key, (_, form) in columns.items()
            ),
        ]
        for name, figures in results.items()
        if figures.keys() & columns.keys()
    ]
    if rows:
        yield from markdown_table(["System", *(title for title, _ in columns.values())], rows)


def _report(setting: dict[str, Any], results: dict[str, Any]) -> Iterator[str]:
    yield ", ".join(f"{key}: {value}" for key, value in setting.items()) + "\n\n"
    yield from _table(results, _SPEED)
    yield from _table(results, _BREAKDOWN)
    for name, figures in results.items():
        if "two_processes" in figures:
            product, gain = figures["product_gflops"], figures["two_processes"]
            yield f"A large float32 matrix product in torch: {product:.0f} GFLOP/s\n"
            yield f"Two single-threaded processes against one: {gain:.2f} times\n"
        if "skipped" in figures:
            yield f"{name} was skipped: {figures['skipped']}\n"


def benchmark(
    input_path: Path | None,
    output: Path | None,
    systems: list[str],
    characters: int,
    seconds: float,
    threads: int,
    gpu_id: int,
    encoding: str | None,
) -> None:
    """Measure speed, latency, cold start and memory beside other systems."""
    for name, value in (("threads", threads), ("characters", characters), ("seconds", seconds)):
        if not 0 < value < float("inf"):
            raise InputError(f"expected --{name} to be more than 0, got {value}")
    use_gpu(gpu_id)
    texts = _texts(input_path, encoding, characters)
    results = {system: _measure(system, texts, threads, gpu_id, seconds) for system in systems}
    if baseline := results.get("bert-tagger", {}).get("characters_per_s"):
        for figures in (result for result in results.values() if "skipped" not in result):
            figures["ratio"] = figures["characters_per_s"] / baseline
    on_gpu = gpu_id >= 0
    setting = {
        "text": str(input_path or "the built-in sample"),
        "conversations": len(texts),
        "characters": characters,
        "threads": threads,
        "device": torch.cuda.get_device_name(gpu_id) if on_gpu else f"{platform.machine()} CPU",
    }
    write_output(None, _report(setting, results))
    if output:
        write_output(output, [json.dumps(setting | {"systems": results}, indent=2), "\n"])


def add_to(add: AddCommand) -> None:
    parser = add("benchmark", benchmark)
    parser.add_argument(
        "input_path", metavar="input", type=Path, nargs="?", help="any file that annotate reads"
    )
    parser.add_argument("-o", "--output", type=Path, help="also write the figures as JSON")
    parser.add_argument("--systems", nargs="+", choices=BENCHMARKED, default=list(BENCHMARKED))
    parser.add_argument("--characters", type=int, default=20_000, help="how much text to read")
    parser.add_argument("--seconds", type=float, default=4, help="how long to repeat each timing")
    parser.add_argument("--threads", type=int, default=torch.get_num_threads())
    parser.add_argument("--gpu-id", type=int, default=-1, help="the GPU to use; -1 is the CPU")
    add_encoding_option(parser)
