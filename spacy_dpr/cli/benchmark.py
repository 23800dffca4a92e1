"""`spacy-dpr benchmark`"""

import json
import os
import platform
import subprocess
import sys
import time
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import asdict
from itertools import cycle, groupby
from pathlib import Path
from typing import Any

import torch

from ..benchmarking.measuring import Task
from ..benchmarking.systems import SYSTEMS
from ..errors import InputError
from ..formats.detection import READERS, detect_format
from ..formats.pieces import Options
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


def _texts(args: Namespace) -> list[str]:
    """Return the input's first conversations, repeated if they are too few."""
    texts: list[str] = []
    with open_text(args.input or _SAMPLE, args.encoding) as file:
        pieces = READERS[detect_format(file)](file, Options())
        runs = groupby(pieces, lambda piece: piece.separates)
        said = (tuple(piece.utterance for piece in run if piece.utterance) for _, run in runs)
        room = args.characters
        for utterances in cycle(filter(None, said)):
            texts.append(flatten(Conversation(utterances))[0][:room])
            if (room := room - len(texts[-1])) <= 0:
                return texts
    raise InputError(f"{file.name}: no text to read")


def _measure(system: str, texts: list[str], args: Namespace) -> dict[str, Any]:
    note(f"measuring {system}")
    task = Task(system, texts, args.threads, args.gpu_id, args.seconds, time.time())
    limits = dict.fromkeys(("OMP_NUM_THREADS", "RAYON_NUM_THREADS"), str(args.threads))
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
            *(form.format(own[key]) if own.get(key) else "" for key, (_, form) in columns.items()),
        ]
        for name, own in results.items()
        if own.keys() & columns.keys()
    ]
    if rows:
        yield from markdown_table(["System", *(title for title, _ in columns.values())], rows)


def _report(setting: dict[str, Any], results: dict[str, Any]) -> Iterator[str]:
    yield ", ".join(f"{key}: {value}" for key, value in setting.items()) + "\n\n"
    yield from _table(results, _SPEED)
    yield from _table(results, _BREAKDOWN)
    for name, own in results.items():
        if "two_processes" in own:
            yield f"A large float32 matrix product in torch: {own['product_gflops']:.0f} GFLOP/s\n"
            yield f"Two single-threaded processes against one: {own['two_processes']:.2f} times\n"
        if "skipped" in own:
            yield f"{name} was skipped: {own['skipped']}\n"


def benchmark(args: Namespace) -> None:
    """Measure speed, latency, cold start and memory beside other systems."""
    for name in ("threads", "characters", "seconds"):
        if not 0 < getattr(args, name) < float("inf"):
            raise InputError(f"expected --{name} to be more than 0, got {getattr(args, name)}")
    use_gpu(args.gpu_id)
    texts = _texts(args)
    results = {system: _measure(system, texts, args) for system in args.systems}
    if baseline := results.get("bert-tagger", {}).get("characters_per_s"):
        for own in (each for each in results.values() if "skipped" not in each):
            own["ratio"] = own["characters_per_s"] / baseline
    on_gpu = args.gpu_id >= 0
    setting = {
        "text": str(args.input or "the built-in sample"),
        "conversations": len(texts),
        "characters": args.characters,
        "threads": args.threads,
        "device": torch.cuda.get_device_name(args.gpu_id)
        if on_gpu
        else f"{platform.machine()} CPU",
    }
    write_output(None, _report(setting, results))
    if args.output:
        write_output(args.output, [json.dumps(setting | {"systems": results}, indent=2), "\n"])


def add_to(add: AddCommand) -> None:
    parser = add("benchmark", benchmark)
    parser.add_argument("input", type=Path, nargs="?", help="any file that annotate reads")
    parser.add_argument("-o", "--output", type=Path, help="also write the figures as JSON")
    parser.add_argument("--systems", nargs="+", choices=SYSTEMS, default=list(SYSTEMS))
    parser.add_argument("--characters", type=int, default=20_000, help="how much text to read")
    parser.add_argument("--seconds", type=float, default=4, help="how long to repeat each timing")
    parser.add_argument("--threads", type=int, default=torch.get_num_threads())
    parser.add_argument("--gpu-id", type=int, default=-1, help="the GPU to use; -1 is the CPU")
    add_encoding_option(parser)
