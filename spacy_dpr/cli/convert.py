"""`spacy-dpr convert`"""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from ..errors import InputError
from ..formats.corpora import mzprt, ontonotes, tabular
from ..formats.labelled import read_labelled, read_predicted
from ..text.conversation import Conversation
from .common import AddCommand, add_encoding_option, save

_SUFFIXES = {
    "zhidao": (".csv", ".tsv"),
    "sms": (".csv",),
    "ontonotes": (".parse",),
    "mzprt": (".zh",),
}


def _read_corpus(
    inputs: list[Path],
    layout: str,
    split: str | None,
    vocabulary: Path | None,
    ids: Path | None,
    encoding: str | None,
) -> Iterator[Conversation]:
    """Read a corpus in its authors' layout, keeping the wanted split."""
    readers: dict[str, Callable[..., Iterator[tuple[str | None, Conversation]]]] = {
        "zhidao": tabular.read_zhidao,
        "sms": partial(tabular.read_sms, vocabulary=vocabulary),
        "ontonotes": ontonotes.read_trees,
        "mzprt": mzprt.read_released,
    }
    paths = [file for path in inputs for file in _files(path, _SUFFIXES[layout])]
    for path in ontonotes.listed(paths, ids) if ids else paths:
        for its_split, conversation in readers[layout](path, encoding):
            if split and its_split is None:
                raise InputError(f"{path}: its name and folders do not say which split it is in")
            if split in (None, its_split) and conversation.utterances:
                yield conversation


def _read_marks(path: Path, encoding: str | None) -> list[Conversation]:
    """Read gold, or else a DocBin's predictions."""
    gold = read_labelled(path, encoding)
    return gold if gold or path.suffix.lower() != ".spacy" else read_predicted(path)


def _files(path: Path, suffixes: tuple[str, ...]) -> list[Path]:
    if not path.is_dir():
        return [path]
    if files := sorted(file for file in path.rglob("[!.]*") if file.suffix.lower() in suffixes):
        return files
    raise InputError(f"{path}: no file here ends in {' or '.join(suffixes)}")


def convert(
    inputs: list[Path],
    layout: str | None,
    split: str | None,
    vocabulary: Path | None,
    ids: Path | None,
    encoding: str | None,
    output: Path,
) -> None:
    """Convert marked text or a research corpus to a DocBin, or a DocBin back to marked text."""
    for option, value, layouts in (
        ("split", split, _SUFFIXES),
        ("vocabulary", vocabulary, ["sms"]),
        ("ids", ids, ["ontonotes"]),
    ):
        if value and layout not in layouts:
            raise InputError(f"--{option} needs --from {' or '.join(layouts)}")
    if layout is None:
        conversations = [talk for path in inputs for talk in _read_marks(path, encoding)]
    else:
        conversations = list(_read_corpus(inputs, layout, split, vocabulary, ids, encoding))
    if not conversations:
        where = f" in the {split} split" if split else ""
        raise InputError(f"{inputs[0]}: no labelled conversation{where}")
    save(output, conversations)


def add_to(add: AddCommand) -> None:
    parser = add("convert", convert)
    parser.add_argument("inputs", metavar="input", type=Path, nargs="+", help="files or folders")
    parser.add_argument("-o", "--output", type=Path, required=True, help="OUTPUT.spacy")
    parser.add_argument("--from", dest="layout", choices=_SUFFIXES, help="a research corpus")
    parser.add_argument("--split", choices=("train", "dev", "test"), help="keep this part of it")
    parser.add_argument("--vocabulary", type=Path, help="the SMS corpus's JSON of word ids")
    parser.add_argument("--ids", type=Path, help="a list of the OntoNotes documents to keep")
    add_encoding_option(parser)
