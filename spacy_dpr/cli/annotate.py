"""`spacy-dpr annotate`"""

import re
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from itertools import chain, groupby
from pathlib import Path
from typing import NamedTuple

from tqdm import tqdm

from ..errors import InputError
from ..formats.detection import READERS, SUFFIXES, detect_format
from ..formats.pieces import Piece, ReadOptions
from ..formats.textfile import TextFile, open_text
from ..inference.streaming import Result, annotate_files
from ..inference.writers import WRITERS, write_page
from ..pipeline.loading import component_of
from .common import (
    AddCommand,
    PipelineOptions,
    add_encoding_option,
    add_pipeline_options,
    write_output,
)

_OUTPUT_SUFFIXES = {"same": "", "marked": ".txt", "jsonl": ".jsonl", "html": ".html"}


class _Job(NamedTuple):
    file: TextFile
    format: str
    output: Path | None

    def pieces(self, options: ReadOptions) -> Iterator[Piece]:
        yield from READERS[self.format](self.file, options)


def _paths(input_path: Path, output: Path | None, to: str) -> list[tuple[Path, Path | None]]:
    """Pair each input with its output."""
    if not input_path.is_dir():
        if to != "same" and output and output.resolve() == input_path.resolve():
            raise InputError(f"{output}: another format would overwrite the input")
        return [(input_path, output)]
    if output is None or output.is_file():
        raise InputError(f"{input_path}: is a folder, so name an output folder with -o")
    source, target = input_path.resolve(), output.resolve()
    if source.is_relative_to(target):
        raise InputError(f"{output}: the output folder must not be, or hold, the input folder")
    names = [
        path.relative_to(source)
        for path in sorted(source.rglob("[!.]*"))
        if path.suffix.lower() in SUFFIXES and path.is_file() and not path.is_relative_to(target)
    ]
    if not names:
        raise InputError(f"{input_path}: no file here ends in {' '.join(SUFFIXES)}")
    return [(input_path / name, output / f"{name}{_OUTPUT_SUFFIXES[to]}") for name in names]


def _chosen_labels(listed: str | None, known: tuple[str, ...]) -> set[str]:
    labels = set(
        known if listed is None else re.findall(r"[^\s,，、]+", listed.replace("們", "们"))
    )
    if unknown := labels - set(known):
        raise InputError(f"unknown label {min(unknown)!r} in --labels; known: {' '.join(known)}")
    return labels


def _byte_order_mark(job: _Job, to: str) -> str:
    """Return the output's BOM: a file keeps its own, and a converted table gets one for Excel."""
    if job.output is None or to != "same":
        return ""
    converted_table = job.format in ("csv", "tsv") and job.file.encoding != "utf-8"
    return "\ufeff" if converted_table or job.file.encoding == "utf-8-sig" else ""


def _counted(results: Iterable[Result], progress: tqdm) -> Iterator[Result]:
    for result in results:
        progress.update(len(result.piece.raw))
        yield result


def annotate(
    *,
    input_path: Path,
    output: Path | None,
    to: str,
    unsure: bool,
    input_format: str | None,
    encoding: str | None,
    labels: str | None,
    text_column: str | None,
    speaker_column: str | None,
    conversation_column: str | None,
    pause: float,
    model: PipelineOptions,
    n_process: int,
    quiet: bool,
) -> None:
    """Restore the pronouns in text, subtitles, JSON message lists or CSV chat exports."""
    if n_process < 1 or (n_process > 1 and model.gpu_id >= 0):
        raise InputError(f"expected 1 or more processes, and 1 on a GPU, got {n_process}")
    if unsure and to != "html":
        raise InputError("--unsure needs --to html")
    write = partial(write_page, unsure=True) if unsure else WRITERS[to]
    if not pause > 0:
        raise InputError(f"expected a pause of more than 0 seconds, got {pause}")
    options = ReadOptions(text_column, speaker_column, conversation_column, pause)
    with ExitStack() as stack:
        jobs = []
        for path, target in _paths(input_path, output, to):
            file = stack.enter_context(open_text(path, encoding))
            jobs.append(_Job(file, input_format or detect_format(file), target))
        # Everything is read once first, so that bad input is refused before any work or output.
        total = sum(len(piece.raw) for job in jobs for piece in job.pieces(options))
        nlp = model.load()
        kept = _chosen_labels(labels, component_of(nlp).labels)
        progress = stack.enter_context(
            tqdm(
                total=total,
                unit="char",
                unit_scale=True,
                delay=3,
                mininterval=1,
                disable=quiet,
            )
        )
        files = [job.pieces(options) for job in jobs]
        annotated = annotate_files(nlp, files, labels=kept, n_process=n_process)
        for index, results in groupby(annotated, lambda result: result.file):
            job = jobs[index]
            chunks = write(_counted(results, progress))
            write_output(job.output, chain([_byte_order_mark(job, to)], chunks))


def add_to(add: AddCommand) -> None:
    parser = add("annotate", annotate)
    parser.add_argument(
        "input_path", metavar="input", type=Path, help="a file, a folder, or - for standard input"
    )
    parser.add_argument("-o", "--output", type=Path, help="in place of standard output")
    output = parser.add_mutually_exclusive_group()
    output.add_argument("--to", choices=WRITERS, default="same", help="the output's format")
    output.add_argument(
        "--marked", dest="to", action="store_const", const="marked", help="write <label> marks"
    )
    parser.add_argument(
        "--unsure", action="store_true", help="in HTML, show the places whose person is unsure"
    )
    parser.add_argument("--from", dest="input_format", choices=READERS, help="the input's format")
    add_encoding_option(parser)
    parser.add_argument("--labels", help="keep only these labels, such as 我,你")
    for role in ("text", "speaker", "conversation"):
        parser.add_argument(f"--{role}-column", metavar="HEADER", help="in a CSV or TSV file")
    parser.add_argument(
        "--pause",
        type=float,
        default=ReadOptions.pause,
        help="seconds between subtitles that restart the context",
    )
    add_pipeline_options(parser)
    parser.add_argument("--n-process", type=int, default=1, help="processes on the CPU")
    parser.add_argument("--quiet", action="store_true", help="show no progress")
