"""`spacy-dpr annotate-ray`"""

from pathlib import Path

from tqdm import tqdm

from ..distributed.cluster import ray_session
from ..distributed.dataset import Job
from ..distributed.files import annotate_json_lines, annotate_parquet
from ..errors import InputError
from ..formats.atomic import atomic_path, check_output, real_path
from ..formats.folders import UNREADABLE, list_files
from ..inference.summary import Summary
from ..pipeline.loading import load_pipeline
from .common import (
    AddCommand,
    PipelineOptions,
    add_encoding_option,
    add_pipeline_options,
    add_roles_option,
    note,
)

_IS_PARQUET = {".jsonl": False, ".ndjson": False, ".parquet": True}


def _inputs(path: Path, output: Path, quiet: bool) -> list[Path]:
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    listed = list(list_files(path, _IS_PARQUET, output)) if path.is_dir() else [(path, None)]
    paths = []
    for file, reason in listed:
        # Spark and Hadoop write such files beside the data.
        reason = reason or ("a side file" if file != path and file.name[0] == "_" else None)
        if reason == UNREADABLE or (reason and not quiet):
            note(f"passed over {file}: {reason}")
        elif not reason and file.suffix.lower() in _IS_PARQUET and file.is_file():
            paths.append(file)
    kinds = {_IS_PARQUET[file.suffix.lower()] for file in paths}
    if len(kinds) != 1:
        raise InputError(f"{path}: expected either .jsonl or .parquet files")
    if _IS_PARQUET.get(output.suffix.lower()) not in kinds:
        raise InputError(
            f"{output}: expected a name that ends in {paths[0].suffix}, as the input's"
        )
    if path.is_dir() and real_path(output).is_relative_to(real_path(path)):
        raise InputError(f"{output}: the output must not be in the input folder")
    check_output(output)
    return paths


def annotate_ray(
    input_path: Path,
    output: Path,
    address: str | None,
    actors: int | None,
    gpu: bool,
    id_column: str,
    messages_column: str,
    encoding: str | None,
    roles: tuple[str, ...] | None,
    model: PipelineOptions,
    quiet: bool,
) -> None:
    """Annotate JSON Lines or Parquet conversations on Ray Data."""
    paths = _inputs(input_path, output, quiet)
    job = Job(
        model.source,
        model.threshold,
        model.lookahead,
        id_column,
        messages_column,
        actors,
        gpu,
        model.certainty,
        roles,
    )
    load_pipeline(job.pipeline)  # so that a bad one fails here, and not in every actor
    bad, summary = 0, Summary()
    with ray_session(address), atomic_path(output) as temporary:
        errors = (
            annotate_parquet(paths, temporary, job, summary)
            if _IS_PARQUET[output.suffix.lower()]
            else annotate_json_lines(paths, temporary, job, summary, encoding)
        )
        for error in filter(
            None, tqdm(errors, unit=" records", delay=3, mininterval=1, disable=quiet)
        ):
            note(error)
            bad += 1
    if not quiet or not summary.read:
        note(summary.line("try --messages-column, --encoding or --roles"))
    if bad:
        raise InputError(f"{output}: written whole, but {bad} of its records hold an error")


def add_to(add: AddCommand) -> None:
    parser = add("annotate-ray", annotate_ray)
    parser.add_argument(
        "input_path",
        metavar="input",
        type=Path,
        help="a .jsonl or .parquet file, or a folder of them",
    )
    parser.add_argument("-o", "--output", type=Path, required=True, help="a file of the same type")
    parser.add_argument("--address", help="a Ray cluster; by default one starts on this machine")
    parser.add_argument("--actors", type=int, help="by default, one for each CPU or GPU")
    parser.add_argument("--gpu", action="store_true", help="give each actor a GPU")
    parser.add_argument("--id-column", default=Job.id_column)
    parser.add_argument("--messages-column", default=Job.messages_column)
    add_roles_option(parser)
    add_encoding_option(parser)
    add_pipeline_options(parser, gpu=False)
    parser.add_argument("--quiet", action="store_true", help="show no progress or summary")
