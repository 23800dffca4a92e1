"""`spacy-dpr annotate`"""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing
from functools import partial
from itertools import chain, groupby
from pathlib import Path
from typing import NamedTuple

from tqdm import tqdm

from ..errors import InputError
from ..formats.atomic import check_output, real_path
from ..formats.detection import READERS, SUFFIXES, detect_format, read_pieces
from ..formats.folders import UNREADABLE, list_files
from ..formats.pieces import NoSpeechError, Piece, ReadOptions
from ..formats.textfile import TextFile, open_text
from ..inference.streaming import Result, annotate_files
from ..inference.summary import Summary
from ..inference.writers import WRITERS, write_page, write_records
from ..pipeline.loading import component_of, set_resolving
from .common import (
    AddCommand,
    PipelineOptions,
    add_encoding_option,
    add_pipeline_options,
    add_roles_option,
    name_list,
    note,
    write_output,
)

_OUTPUT_SUFFIXES = {"same": "", "marked": ".txt", "jsonl": ".jsonl", "html": ".html"}
_ADVICE = "try --from, --encoding, --text-column, --styles or --roles"


class _Job(NamedTuple):
    file: TextFile
    format: str
    output: Path | None

    def pieces(self, options: ReadOptions) -> Iterator[Piece]:
        return read_pieces(self.file, self.format, options)


def _paths(
    input_path: Path, named: str | None, to: str, left_out: list[str]
) -> list[tuple[Path, Path | None]]:
    """Pair each input with its output, and list what a folder holds besides."""
    output = Path(named) if named else None
    if not input_path.is_dir():
        if named and named.endswith(("/", os.sep)):
            raise InputError(f"{named}: is a folder, and a file name is needed")
        if to != "same" and output and real_path(output) == real_path(input_path):
            raise InputError(f"{output}: another format would overwrite the input")
        return [(input_path, output)]
    if output is None or output.is_file():
        raise InputError(f"{input_path}: is a folder, so name an output folder with -o")
    if real_path(input_path).is_relative_to(real_path(output)):
        raise InputError(f"{output}: the output folder must not be, or hold, the input folder")
    listed = list(list_files(input_path, SUFFIXES, output))
    left_out += [f"{path}: {reason}" for path, reason in listed if reason]
    return [
        (path, output / f"{path.relative_to(input_path)}{_OUTPUT_SUFFIXES[to]}")
        for path, reason in listed
        if not reason
    ]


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


def _counted(results: Iterable[Result], progress: tqdm, summary: Summary) -> Iterator[Result]:
    for result in results:
        progress.update(len(result.piece.raw))
        summary.count(result.turn, result.piece.passed_over)
        yield result


def annotate(
    *,
    input_path: Path,
    output: str | None,
    to: str,
    unsure: bool,
    resolve: bool,
    input_format: str | None,
    encoding: str | None,
    labels: str | None,
    text_column: str | None,
    speaker_column: str | None,
    conversation_column: str | None,
    pause: float,
    styles: tuple[str, ...] | None,
    roles: tuple[str, ...] | None,
    model: PipelineOptions,
    n_process: int,
    quiet: bool,
) -> None:
    """Restore the pronouns in text, subtitles, JSON message lists or CSV chat exports."""
    if n_process < 1 or (n_process > 1 and model.gpu_id >= 0):
        raise InputError(f"expected 1 or more processes, and 1 on a GPU, got {n_process}")
    if unsure and to != "html":
        raise InputError("--unsure needs --to html")
    writers = {
        "html": partial(write_page, unsure=unsure),
        "jsonl": partial(write_records, resolve=resolve),
    }
    write = (WRITERS | writers)[to]
    if not pause > 0:
        raise InputError(f"expected a pause of more than 0 seconds, got {pause}")
    options = ReadOptions(text_column, speaker_column, conversation_column, pause, styles, roles)
    summary = Summary()
    with ExitStack() as stack:
        jobs, total = [], 0
        left_out: list[str] = []
        # Everything is read once first, so that bad input is refused before any work or output.
        for path, target in _paths(input_path, output, to, left_out):
            file = stack.enter_context(open_text(path, encoding))
            job = _Job(file, input_format or detect_format(file), target)
            try:
                total += sum(len(piece.raw) for piece in job.pieces(options))
            except NoSpeechError as error:
                if path == input_path:
                    raise
                left_out.append(str(error))
                continue
            if target and str(target) != "-":
                check_output(target)
            jobs.append(job)
        for line in left_out:
            if not (quiet and jobs) or line.endswith(UNREADABLE):
                note(f"passed over {line}")
        if not jobs:
            raise InputError(
                f"{input_path}: no file here has messages and ends in {' '.join(SUFFIXES)}"
            )
        nlp = model.load()
        set_resolving(nlp, resolve)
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
        files = (job.pieces(options) for job in jobs)
        annotated = stack.enter_context(
            closing(annotate_files(nlp, files, labels=kept, n_process=n_process))
        )
        for index, results in groupby(annotated, lambda result: result.file):
            job = jobs[index]
            chunks = write(_counted(results, progress, summary))
            write_output(job.output, chain([_byte_order_mark(job, to)], chunks))
    legacy = sorted({job.file.encoding for job in jobs} - {"utf-8", "utf-8-sig"})
    if not quiet or not summary.read:
        note(summary.line(_ADVICE) + (f"; decoded as {', '.join(legacy)}" if legacy else ""))


def add_to(add: AddCommand) -> None:
    parser = add("annotate", annotate)
    parser.add_argument(
        "input_path", metavar="input", type=Path, help="a file, a folder, or - for standard input"
    )
    parser.add_argument("-o", "--output", help="in place of standard output")
    output = parser.add_mutually_exclusive_group()
    output.add_argument("--to", choices=WRITERS, default="same", help="the output's format")
    output.add_argument(
        "--marked", dest="to", action="store_const", const="marked", help="write <label> marks"
    )
    parser.add_argument(
        "--unsure", action="store_true", help="in HTML, show the places whose person is unsure"
    )
    parser.add_argument(
        "--resolve", action="store_true", help="write who or what each third person is"
    )
    parser.add_argument("--from", dest="input_format", choices=READERS, help="the input's format")
    add_encoding_option(parser)
    parser.add_argument("--labels", help="keep only these labels, such as 我,你")
    for role in ("text", "speaker", "conversation"):
        parser.add_argument(
            f"--{role}-column", metavar="NAME", help="a table's header or a JSON key"
        )
    parser.add_argument("--styles", type=name_list, help="edit only these ASS styles")
    add_roles_option(parser)
    parser.add_argument(
        "--pause",
        type=float,
        default=ReadOptions.pause,
        help="seconds between subtitles that restart the context",
    )
    add_pipeline_options(parser)
    parser.add_argument("--n-process", type=int, default=1, help="processes on the CPU")
    parser.add_argument("--quiet", action="store_true", help="show no progress or summary")
