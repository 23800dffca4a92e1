"""`spacy-dpr annotate`"""

import re
from argparse import Namespace
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from tqdm import tqdm

from ..errors import InputError
from ..formats.detection import READERS, SUFFIXES, detect_format
from ..formats.pieces import Options, Piece
from ..formats.textfile import TextFile, open_text
from ..inference.streaming import Result, annotate_files
from ..inference.writers import WRITERS
from ..pipeline.loading import component_of
from .common import (
    AddCommand,
    add_encoding_option,
    add_pipeline_options,
    pipeline_from,
    write_output,
)

_OUTPUT_SUFFIXES = {"same": "", "marked": ".txt", "jsonl": ".jsonl", "html": ".html"}


class _Job(NamedTuple):
    file: TextFile
    format: str
    output: Path | None

    def pieces(self, options: Options) -> Iterator[Piece]:
        yield from READERS[self.format](self.file, options)


def _paths(args: Namespace) -> list[tuple[Path, Path | None]]:
    """Pair each input with its output."""
    if not args.input.is_dir():
        if args.to != "same" and args.output and args.output.resolve() == args.input.resolve():
            raise InputError(f"{args.output}: another format would overwrite the input")
        return [(args.input, args.output)]
    if args.output is None or args.output.is_file():
        raise InputError(f"{args.input}: is a folder, so name an output folder with -o")
    source, target = args.input.resolve(), args.output.resolve()
    if source.is_relative_to(target):
        raise InputError(f"{args.output}: the output folder must not be, or hold, the input folder")
    names = [
        path.relative_to(source)
        for path in sorted(source.rglob("[!.]*"))
        if path.suffix.lower() in SUFFIXES and path.is_file() and not path.is_relative_to(target)
    ]
    if not names:
        raise InputError(f"{args.input}: no file here ends in {' '.join(SUFFIXES)}")
    return [
        (args.input / name, args.output / f"{name}{_OUTPUT_SUFFIXES[args.to]}") for name in names
    ]


def _wanted_labels(listed: str | None, known: tuple[str, ...]) -> set[str]:
    labels = set(
        known if listed is None else re.findall(r"[^\s,，、]+", listed.replace("們", "们"))
    )
    if unknown := labels - set(known):
        raise InputError(f"unknown label {min(unknown)!r} in --labels; known: {' '.join(known)}")
    return labels


def _byte_order_mark(job: _Job, to: str) -> str:
    """Output is UTF-8. A file keeps its mark, and a table gets one if Excel would now need it."""
    if job.output is None or to != "same":
        return ""
    converted_table = job.format in ("csv", "tsv") and job.file.encoding != "utf-8"
    return "\ufeff" if converted_table or job.file.encoding == "utf-8-sig" else ""


def _counted(results: Iterable[Result], progress: tqdm) -> Iterator[Result]:
    for result in results:
        progress.update(len(result.piece.raw))
        yield result


def annotate(args: Namespace) -> None:
    """Restore the pronouns in text, subtitles, JSON message lists or CSV chat exports."""
    if args.n_process < 1 or (args.n_process > 1 and args.gpu_id >= 0):
        raise InputError(f"expected 1 or more processes, and 1 on a GPU, got {args.n_process}")
    if not args.pause > 0:
        raise InputError(f"expected a pause of more than 0 seconds, got {args.pause}")
    options = Options(args.text_column, args.speaker_column, args.conversation_column, args.pause)
    with ExitStack() as stack:
        jobs = []
        for path, output in _paths(args):
            file = stack.enter_context(open_text(path, args.encoding))
            jobs.append(_Job(file, args.format or detect_format(file), output))
        # Everything is read once first, so that bad input is refused before any work or output.
        total = sum(len(piece.raw) for job in jobs for piece in job.pieces(options))
        nlp = pipeline_from(args)
        labels = _wanted_labels(args.labels, component_of(nlp).labels)
        progress = stack.enter_context(
            tqdm(
                total=total,
                unit="char",
                unit_scale=True,
                delay=3,
                mininterval=1,
                disable=args.quiet,
            )
        )
        files = [job.pieces(options) for job in jobs]
        annotated = annotate_files(nlp, files, labels=labels, n_process=args.n_process)
        for job, results in zip(jobs, annotated, strict=True):
            chunks = WRITERS[args.to](_counted(results, progress))
            write_output(job.output, chain([_byte_order_mark(job, args.to)], chunks))


def add_to(add: AddCommand) -> None:
    parser = add("annotate", annotate)
    parser.add_argument("input", type=Path, help="a file, a folder, or - for standard input")
    parser.add_argument("-o", "--output", type=Path, help="in place of standard output")
    output = parser.add_mutually_exclusive_group()
    output.add_argument("--to", choices=WRITERS, default="same", help="the output's format")
    output.add_argument(
        "--marked", dest="to", action="store_const", const="marked", help="write <label> marks"
    )
    parser.add_argument("--from", dest="format", choices=READERS, help="the input's format")
    add_encoding_option(parser)
    parser.add_argument("--labels", help="keep only these labels, such as 我,你")
    for role in ("text", "speaker", "conversation"):
        parser.add_argument(f"--{role}-column", metavar="HEADER", help="in a CSV or TSV file")
    parser.add_argument(
        "--pause",
        type=float,
        default=Options.pause,
        help="seconds between subtitles that restart the context",
    )
    add_pipeline_options(parser)
    parser.add_argument("--n-process", type=int, default=1, help="processes on the CPU")
    parser.add_argument("--quiet", action="store_true", help="show no progress")
