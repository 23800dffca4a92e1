"""Labelled conversations on disk: DocBins and marked text, alone or in folders."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from spacy.tokens import Doc, DocBin
from spacy.vocab import Vocab

from ..errors import InputError
from ..pipeline.extensions import annotated_turns
from ..pipeline.gold import read_gold, to_conversation, to_gold_doc
from ..text.conversation import Conversation, Utterance
from . import marked
from .atomic import write_bytes


def read_labelled(path: Path, encoding: str | None = None) -> list[Conversation]:
    """Read a `.spacy` file, a marked file, or every `.spacy` and `.txt` file under a folder."""
    if path.is_dir():
        files = sorted(
            file for file in path.rglob("[!.]*") if file.suffix.lower() in (".spacy", ".txt")
        )
        if not files:
            raise InputError(f"{path}: no .txt or .spacy file in this folder")
        return [conversation for file in files for conversation in read_labelled(file, encoding)]
    return _read_docbin(path) if path.suffix.lower() == ".spacy" else marked.read(path, encoding)


def _read_docbin(path: Path) -> list[Conversation]:
    with open_docbin(path) as docs:
        return [to_conversation(doc, gold) for doc in docs if (gold := read_gold(doc))]


def read_predicted(path: Path) -> list[Conversation]:
    """Read the predictions in a DocBin, as `spacy apply` saves them. It may hold none."""
    with open_docbin(path) as docs:
        conversations = [
            Conversation(
                tuple(Utterance(it.text, it.turn.speaker, it.marks) for it in annotated_turns(doc))
            )
            for doc in docs
            if doc.text.strip()
        ]
    marked_lines = (line.marks for talk in conversations for line in talk.utterances)
    return conversations if any(marked_lines) else []


@contextmanager
def open_docbin(path: Path) -> Iterator[Iterator[Doc]]:
    """Yield a DocBin's Docs. An error in reading them names the file."""
    try:
        yield DocBin().from_disk(path).get_docs(Vocab())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except (ValueError, KeyError) as error:
        raise InputError(f"{path}: damaged, or not a DocBin") from error


def write_labelled(path: Path, conversations: Iterable[Conversation]) -> None:
    """Write a DocBin if the name ends in `.spacy`, and marked text if not."""
    if path.suffix.lower() == ".spacy":
        vocab = Vocab()
        docs = (to_gold_doc(vocab, conversation) for conversation in conversations)
        write_bytes(path, DocBin(attrs=["ORTH"], docs=docs).to_bytes())
    else:
        write_bytes(path, "".join(marked.format_conversations(conversations)).encode())
