"""What the commands share: options, error reports and output."""

import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from spacy.language import Language

from ..errors import InputError, MissingDependencyError
from ..formats.files import replacing
from ..pipelines import load_pipeline, use_gpu
from ..storage import SHIPPED

#: Takes a command's name and its function, whose docstring is the help. Returns its parser.
AddCommand = Callable[[str, Callable[[Namespace], None]], ArgumentParser]


def subcommands(parser: ArgumentParser) -> AddCommand:
    """Make a parser take one of several commands, and return the function that adds one."""
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def add(name: str, function: Callable[[Namespace], None]) -> ArgumentParser:
        text = function.__doc__ or ""
        command = commands.add_parser(
            name, help=text.splitlines()[0], description=text, allow_abbrev=False
        )
        command.set_defaults(function=function)
        return command

    return add


def run(
    program: str,
    description: str,
    groups: Iterable[Callable[[AddCommand], None]],
    argv: Sequence[str] | None,
) -> int:
    """Run one command, and report what a user can mend as one line with no traceback."""
    parser = ArgumentParser(prog=program, description=description, allow_abbrev=False)
    add = subcommands(parser)
    for group in groups:
        group(add)
    args = parser.parse_args(argv)
    try:
        args.function(args)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (InputError, MissingDependencyError, OSError) as error:
        note(f"{program}: {error}")
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


def add_pipeline_options(parser: ArgumentParser, *, gpu: bool = True) -> None:
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--weights", choices=SHIPPED, default="fast", help="shipped weights")
    source.add_argument("--pipeline", help="a trained pipeline's folder or package name")
    parser.add_argument("--threshold", type=float, help="0 to 1; lower finds more")
    parser.add_argument("--lookahead", type=int, help="later utterances that may be read")
    if gpu:
        parser.add_argument("--gpu-id", type=int, default=-1, help="the GPU to use; -1 is the CPU")


def add_encoding_option(parser: ArgumentParser) -> None:
    parser.add_argument("--encoding", help="such as utf-8, gb18030 or big5; detected by default")


def pipeline_from(args: Namespace) -> Language:
    use_gpu(args.gpu_id)
    settings: dict[str, Any] = {"threshold": args.threshold, "lookahead": args.lookahead}
    return load_pipeline(args.pipeline or args.weights, **settings)


def write_output(path: Path | None, chunks: Iterable[str]) -> None:
    """Write UTF-8 to a file, whole or not at all, or else to standard output."""
    encoded = (chunk.encode(errors="backslashreplace") for chunk in chunks)
    if path is None or str(path) == "-":
        sys.stdout.buffer.writelines(encoded)
        sys.stdout.buffer.flush()
        return
    with replacing(path) as temporary, open(temporary, "wb") as file:
        file.writelines(encoded)


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> Iterator[str]:
    """A float is shown as a percentage."""
    for cells in (header, ["---"] * len(header), *rows):
        shown = (f"{100 * cell:.1f}" if isinstance(cell, float) else str(cell) for cell in cells)
        yield f"| {' | '.join(shown)} |\n"
    yield "\n"


def note(message: str) -> None:
    print(message, file=sys.stderr)
