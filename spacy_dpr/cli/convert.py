"""`spacy-dpr convert`"""

from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from ..errors import InputError
from ..formats.corpora import mzprt, ontonotes, tabular
from ..formats.labelled import read_labelled
from ..text.conversation import Conversation
from .common import AddCommand, add_encoding_option, save

_SUFFIXES = {
    "zhidao": (".csv", ".tsv"),
    "sms": (".csv",),
    "ontonotes": (".parse",),
    "mzprt": (".zh",),
}


def _read_corpus(args: Namespace) -> Iterator[Conversation]:
    """Read a corpus in its authors' layout, keeping the wanted split."""
    readers: dict[str, Callable[..., Iterator[tuple[str | None, Conversation]]]] = {
        "zhidao": tabular.read_zhidao,
        "sms": partial(tabular.read_sms, vocabulary=args.vocabulary),
        "ontonotes": ontonotes.read_trees,
        "mzprt": mzprt.read_released,
    }
    paths = [file for path in args.input for file in _files(path, _SUFFIXES[args.layout])]
    for path in ontonotes.listed(paths, args.ids) if args.ids else paths:
        for split, conversation in readers[args.layout](path, args.encoding):
            if args.split and split is None:
                raise InputError(f"{path}: its name and folders do not say which split it is in")
            if args.split in (None, split) and conversation.utterances:
                yield conversation


def _files(path: Path, suffixes: tuple[str, ...]) -> list[Path]:
    if not path.is_dir():
        return [path]
    if files := sorted(each for each in path.rglob("[!.]*") if each.suffix.lower() in suffixes):
        return files
    raise InputError(f"{path}: no file here ends in {' or '.join(suffixes)}")


def convert(args: Namespace) -> None:
    """Convert marked text or a research corpus to a DocBin, or a DocBin back to marked text."""
    for option, layouts in (("split", _SUFFIXES), ("vocabulary", ["sms"]), ("ids", ["ontonotes"])):
        if getattr(args, option) and args.layout not in layouts:
            raise InputError(f"--{option} needs --from {' or '.join(layouts)}")
    if args.layout is None:
        conversations = [each for path in args.input for each in read_labelled(path, args.encoding)]
    else:
        conversations = list(_read_corpus(args))
    if not conversations:
        where = f" in the {args.split} split" if args.split else ""
        raise InputError(f"{args.input[0]}: no labelled conversation{where}")
    save(args.output, conversations)


def add_to(add: AddCommand) -> None:
    parser = add("convert", convert)
    parser.add_argument("input", type=Path, nargs="+", help="files or folders")
    parser.add_argument("-o", "--output", type=Path, required=True, help="OUTPUT.spacy")
    parser.add_argument("--from", dest="layout", choices=_SUFFIXES, help="a research corpus")
    parser.add_argument("--split", choices=("train", "dev", "test"), help="keep this part of it")
    parser.add_argument("--vocabulary", type=Path, help="the SMS corpus's JSON of word ids")
    parser.add_argument("--ids", type=Path, help="a list of the OntoNotes documents to keep")
    add_encoding_option(parser)
