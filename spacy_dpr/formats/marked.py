"""The training format: `<label>` stands where a pronoun was dropped."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path

from ..errors import InputError, error_context
from ..text.chinese import has_chinese
from ..text.conversation import Conversation, Mark, Utterance, speaker_prefix, split_speaker
from ..text.labels import LABELS, OPTIONAL, UNNAMED, base_label
from .textfile import read_text

SEPARATOR = "[doc]"
PARTIAL_SEPARATOR = "[doc partial]"

# Backslashes are special only directly before "<": a pair is one backslash, and one left over
# makes the "<" literal.
_SPECIAL = re.compile(r"(?<!\\)(?P<slashes>\\*)<(?:(?P<label>[^<>\\\s]{1,24})>)?")
_TO_ESCAPE = re.compile(r"(?<!\\)(\\*)(<|\Z)")


def parse_text(marked: str) -> tuple[str, tuple[Mark, ...]]:
    """Split one utterance into its plain text and its marks."""
    parts, marks, length, done = [], [], 0, 0
    for match in _SPECIAL.finditer(marked):
        slashes, escaped = divmod(len(match["slashes"]), 2)
        part = marked[done : match.start()] + "\\" * slashes
        if escaped or match["label"] is None:
            part += marked[match.end("slashes") : match.end()]
        else:
            marks.append(Mark(length + len(part), _checked_label(match["label"])))
        parts.append(part)
        length, done = length + len(part), match.end()
    text = "".join(parts) + marked[done:]
    for earlier, later in pairwise(marks):
        if earlier.offset == later.offset:
            raise InputError(f"two marks in one place: <{earlier.label}><{later.label}>")
    for mark in marks:
        if not text[max(mark.offset - 1, 0) : mark.offset + 1].strip():
            raise InputError(f"the mark <{mark.label}> touches no word")
    return text, tuple(marks)


def _checked_label(written: str) -> str:
    label = written.replace("們", "们").replace("您", "你").replace("妳", "你").replace("？", "?")
    if base_label(label) not in LABELS and label != UNNAMED:
        raise InputError(f"unknown label <{written}>; if it is text, write \\<{written}>")
    return label


def format_text(text: str, marks: Iterable[Mark]) -> str:
    """Write marks into a text, escaped so that `parse_text` gives both back."""
    parts, done = [], 0
    for mark in marks:
        before = _TO_ESCAPE.sub(_escape, text[done : mark.offset])
        parts += [before, f"<{mark.label}>"]
        done = mark.offset
    rest = text[done:]
    body = rest.rstrip("\\")
    return "".join(parts) + _TO_ESCAPE.sub(_escape, body) + rest[len(body) :]


def _escape(match: re.Match[str]) -> str:
    return match[1] * 2 + ("\\<" if match[2] else "")


def is_separator(line: str) -> bool:
    """Tell whether a line starts a conversation. After a tab, `[doc]` is an utterance."""
    return line.rstrip().lstrip(" \u3000\xa0\ufeff").lower() in (SEPARATOR, PARTIAL_SEPARATOR)


def parse(content: str, place: str) -> Iterator[Conversation]:
    """Read conversations. Blank lines are passed over."""
    utterances: list[Utterance] = []
    partial = False
    for number, line in enumerate([*re.split(r"\r\n|\r|\n", content), SEPARATOR], 1):
        if is_separator(line):
            if utterances:
                yield Conversation(tuple(utterances), "partial" if partial else "complete")
            utterances, partial = [], PARTIAL_SEPARATOR in line.lower()
            continue
        follows_speaker = bool(utterances and utterances[-1].speaker)
        speaker, start = split_speaker(line, has_speakers=follows_speaker or not has_chinese(line))
        with error_context(f"{place}:{number}"):
            if speaker and any(f"<{label}>" in speaker for label in (*LABELS, *OPTIONAL)):
                raise InputError("a mark stands before the tab, in the speaker's name")
            text, marks = parse_text(line[start:].strip())
        if text:
            utterances.append(Utterance(text, (speaker or "").strip() or None, marks))


def read(path: Path, encoding: str | None = None) -> list[Conversation]:
    return list(parse(read_text(path, encoding), str(path)))


def format_conversations(conversations: Iterable[Conversation]) -> Iterator[str]:
    """Yield the lines of a marked file, each with its newline."""
    for conversation in conversations:
        yield f"{SEPARATOR if conversation.supervision == 'complete' else PARTIAL_SEPARATOR}\n"
        for utterance in conversation.utterances:
            yield format_line(utterance)


def format_line(utterance: Utterance) -> str:
    text = re.sub("[\r\n]", " ", format_text(utterance.text, utterance.marks))
    return (speaker_prefix(utterance) or "\t" * is_separator(text)) + text + "\n"
