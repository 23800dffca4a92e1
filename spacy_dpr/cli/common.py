"""What the commands share: options, error reports and output."""

import errno
import os
import re
import signal
import sys
from argparse import ArgumentParser
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, fields
from pathlib import Path
from threading import current_thread, main_thread

from spacy.language import Language

from ..errors import InputError, MissingDependencyError
from ..formats.atomic import atomic_path
from ..formats.labelled import read_labelled, write_labelled
from ..pipeline.loading import load_pipeline, use_gpu
from ..pipeline.serialization import SHIPPED
from ..text.conversation import Conversation

#: Takes a command's name and its function, whose docstring is the help. Returns its parser.
#: The function's parameters are named as the parsed arguments.
AddCommand = Callable[[str, Callable[..., None]], ArgumentParser]


def subcommands(parser: ArgumentParser) -> AddCommand:
    """Make a parser take one of several commands, and return the function that adds one."""
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def add(name: str, function: Callable[..., None]) -> ArgumentParser:
        text = function.__doc__ or ""
        command = commands.add_parser(
            name, help=text.splitlines()[0], description=text, allow_abbrev=False
        )
        command.set_defaults(function=function)
        return command

    return add


def _discard_output() -> None:
    """Keep Python from failing again as it flushes standard output at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@contextmanager
def _interruptible() -> Iterator[list[int]]:
    """Treat SIGTERM as Ctrl-C, so that it cleans up too. Yield the signals that have come."""
    received: list[int] = []

    def interrupt(number: int, frame: object) -> None:
        received.append(number)
        if len(received) == 1:  # a second one would break into the cleaning up
            raise KeyboardInterrupt

    with ExitStack() as stack:
        for number in (signal.SIGINT, signal.SIGTERM):
            if current_thread() is main_thread() and signal.getsignal(number) != signal.SIG_IGN:
                stack.callback(signal.signal, number, signal.signal(number, interrupt))
        yield received


def dispatch(parser: ArgumentParser, argv: Sequence[str] | None) -> int:
    """Run the parsed command, and report what a user can mend as one line with no traceback."""
    arguments = vars(parser.parse_args(argv))
    if "weights" in arguments:
        names = {field.name for field in fields(PipelineOptions)} & arguments.keys()
        arguments["model"] = PipelineOptions(**{name: arguments.pop(name) for name in names})
    with _interruptible() as received:
        try:
            arguments.pop("function")(**arguments)
        except BrokenPipeError:
            _discard_output()
            return 141
        except (InputError, MissingDependencyError, OSError) as error:
            note(f"{parser.prog}: {error}")
            return 1
        except KeyboardInterrupt:
            return 128 + (received[0] if received else signal.SIGINT)
    return 0


def dispatch_step(parser: ArgumentParser, argv: Sequence[str] | None) -> int:
    """Run a command of project.yml. On Windows, weasel leaves quotation marks on its arguments."""
    arguments = sys.argv[1:] if argv is None else argv
    return dispatch(parser, [re.sub(r"(?s)\A'(.*)'\Z", r"\1", word) for word in arguments])


def optional_path(text: str) -> Path | None:
    """Parse a path that project.yml may leave empty."""
    return Path(text) if text else None


def add_gpu_option(parser: ArgumentParser) -> None:
    parser.add_argument("--gpu-id", type=int, default=-1, help="the GPU to use; -1 is the CPU")


@dataclass(frozen=True)
class PipelineOptions:
    """The pipeline that a command's flags ask for."""

    weights: str
    pipeline: str | None
    threshold: float | None
    certainty: float | None
    lookahead: int | None
    gpu_id: int = -1

    @property
    def source(self) -> str:
        return self.pipeline or self.weights

    def load(self) -> Language:
        use_gpu(self.gpu_id)
        return load_pipeline(
            self.source,
            threshold=self.threshold,
            certainty=self.certainty,
            lookahead=self.lookahead,
        )


def add_pipeline_options(parser: ArgumentParser, *, gpu: bool = True) -> None:
    """Add the flags that a command receives together, as its `model` parameter."""
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--weights", choices=SHIPPED, default="fast", help="shipped weights")
    source.add_argument("--pipeline", help="a trained pipeline's folder or package name")
    parser.add_argument("--threshold", type=float, help="0 to 1; lower finds more")
    parser.add_argument("--certainty", type=float, help="0 to 1; higher names fewer wrong persons")
    parser.add_argument("--lookahead", type=int, help="later utterances that may be read")
    if gpu:
        add_gpu_option(parser)


def add_encoding_option(parser: ArgumentParser) -> None:
    parser.add_argument("--encoding", help="such as utf-8, gb18030 or big5; detected by default")


def name_list(listed: str) -> tuple[str, ...]:
    """Parse names that commas part. A name may hold spaces."""
    return tuple(filter(None, map(str.strip, re.split("[,，、]", listed))))


def add_roles_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--roles", type=name_list, help="edit only these roles or speakers, such as user,system"
    )


def write_output(path: Path | None, chunks: Iterable[str]) -> None:
    """Write UTF-8 to a file, whole or not at all, or else to standard output."""
    encoded = (chunk.encode(errors="backslashreplace") for chunk in chunks)
    if path is None or str(path) == "-":
        try:
            sys.stdout.buffer.writelines(encoded)
            sys.stdout.buffer.flush()
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                raise
            _discard_output()
            raise InputError(f"standard output: {error.strerror}") from error
        return
    with atomic_path(path) as temporary, open(temporary, "wb") as file:
        file.writelines(encoded)


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> Iterator[str]:
    """A float is shown as a percentage."""
    for cells in (header, ["---"] * len(header), *rows):
        shown = (f"{100 * cell:.1f}" if isinstance(cell, float) else str(cell) for cell in cells)
        yield f"| {' | '.join(shown)} |\n"
    yield "\n"


def note(message: str) -> None:
    print(message, file=sys.stderr)


def save(path: Path, conversations: Sequence[Conversation]) -> None:
    """Write labelled conversations, and say how many."""
    write_labelled(path, conversations)
    utterances = [line for conversation in conversations for line in conversation.utterances]
    marks = sum(len(utterance.marks) for utterance in utterances)
    counts = f"{len(conversations)} conversations, {len(utterances)} utterances, {marks} marks"
    referents = sum(len(utterance.referents or ()) for utterance in utterances)
    note(f"{path}: {counts}" + (f", {referents} referents" if referents else ""))


def complete_gold(inputs: Sequence[Path], encoding: str | None) -> list[Conversation]:
    gold = [conversation for path in inputs for conversation in read_labelled(path, encoding)]
    gold = [conversation for conversation in gold if conversation.supervision == "complete"]
    if not gold:
        raise InputError(f"{inputs[0]}: no fully labelled conversation")
    return gold


def save_split(folder: Path, train: Sequence[Conversation], dev: Sequence[Conversation]) -> None:
    save(folder / "train.spacy", train)
    save(folder / "dev.spacy", dev)


def add_training_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("config", type=Path)
    parser.add_argument("corpus", type=Path, help="holds train.spacy and dev.spacy")
    parser.add_argument("output", type=Path)
    parser.add_argument("--set", dest="settings", action="append", default=[], metavar="KEY=VALUE")
    add_gpu_option(parser)
