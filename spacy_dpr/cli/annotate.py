"""`spacy-dpr annotate`"""

import re
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from spacy.language import Language

from ..dialogue import Mark
from ..formats.files import read_text
from ..formats.marked import format_text
from .common import AddCommand, add_pipeline_options, pipeline_from, write_output

_SEPARATOR = re.compile(r"((?:^|(?<=\r))[^\S\r\n]*\[doc\][^\S\r\n]*(?:\r\n|\r|\n|\Z))", re.M)


def _annotated(nlp: Language, text: str, marked: bool) -> Iterator[str]:
    pieces = _SEPARATOR.split(text)
    for doc, separator in zip(nlp.pipe(pieces[::2]), [*pieces[1::2], ""], strict=True):
        marks = (Mark(record.offset, record.label) for record in doc._.dropped_pronouns)
        yield (format_text(doc.text, marks) if marked else doc._.restored_text) + separator


def annotate(args: Namespace) -> None:
    """Restore the pronouns in plain text: one utterance a line, [doc] between conversations."""
    text = read_text(args.input)
    write_output(args.output, _annotated(pipeline_from(args), text, args.marked))


def add_to(add: AddCommand) -> None:
    parser = add("annotate", annotate)
    parser.add_argument("input", type=Path, help="a file, or - for standard input")
    parser.add_argument("-o", "--output", type=Path, help="in place of standard output")
    parser.add_argument("--marked", action="store_true", help="write <label> marks")
    add_pipeline_options(parser)
