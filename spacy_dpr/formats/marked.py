"""The training format: `<label>` stands where a pronoun was dropped."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, pairwise
from pathlib import Path

from ..errors import InputError, error_context
from ..text.chinese import fold, has_chinese
from ..text.conversation import (
    Conversation,
    Mark,
    Referent,
    Utterance,
    speaker_prefix,
    split_speaker,
)
from ..text.labels import LABELS, OPTIONAL, UNNAMED, base_label
from .textfile import read_text

SEPARATOR = "[doc]"
PARTIAL_SEPARATOR = "[doc partial]"

# Backslashes are special only directly before "<": a pair is one backslash, and one left over
# makes the "<" literal.
_SPECIAL = re.compile(
    r"(?<!\\)(?P<slashes>\\*)<(?:"
    # A referent. "a <= b > c" is text.
    r"(?=[他她它?？]|=>|=[^<>\s][^<>]*>[他她它牠])"
    r"(?P<pronoun>[他她它][们們]?的?|[?？]?)=(?P<name>[^<>\\\t]{0,48})>"
    r"|(?P<label>[^<>\\\s]{1,24})>)?"
)
_LABEL = re.compile(r"\S{1,24}")
_TO_ESCAPE = re.compile(r"(?<!\\)(\\*)(<|\Z)")


def parse_text(marked: str) -> tuple[str, tuple[Mark, ...]]:
    """Split one utterance into its plain text and its marks."""
    utterance = _parse_utterance(marked, ())
    return utterance.text, utterance.marks


def _referent(match: re.Match[str], offset: int, known: bool) -> Referent | None:
    """Read a referent's mark, or return None for `<=>`. Its name must be `known` from earlier."""
    label, name = match["pronoun"], match["name"]
    if not (label or name):
        return None
    if not known:
        raise InputError(f"the referent of <{label}={name}> is not in the earlier text")
    if label:
        return Referent(offset, 0, _checked_label(label), name)
    written = fold(match.string[match.end() : match.end() + 2])
    pronoun = written if written.endswith("们") else written[0]
    return Referent(offset, len(pronoun), pronoun, name)


def _parse_utterance(marked: str, earlier: Sequence[Utterance]) -> Utterance:
    parts: list[str] = []
    marks, referents, length, done = [], [], 0, 0
    for match in _SPECIAL.finditer(marked):
        slashes, escaped = divmod(len(match["slashes"]), 2)
        part = marked[done : match.start()] + "\\" * slashes
        name, said = match["name"], (line.text for line in reversed(earlier))
        known = bool(name) and any(name in text for text in chain(["".join(parts) + part], said))
        if name and not (known or match["pronoun"] or _LABEL.fullmatch(f"={name}")):
            name = None  # "x<=3 or y>" has always been text
        if escaped or (match["label"] is None and name is None):
            part += marked[match.end("slashes") : match.end()]
        elif name is not None:
            referents.append(_referent(match, length + len(part), known))
        else:
            marks.append(Mark(length + len(part), _checked_label(match["label"])))
        parts.append(part)
        length, done = length + len(part), match.end()
    text = "".join(parts) + marked[done:]
    for first, second in pairwise(marks):
        if first.offset == second.offset:
            raise InputError(f"two marks in one place: <{first.label}><{second.label}>")
    for mark in marks:
        if not text[max(mark.offset - 1, 0) : mark.offset + 1].strip():
            raise InputError(f"the mark <{mark.label}> touches no word")
    named = tuple(filter(None, referents))
    for referent in named:
        if not text[max(referent.offset - 1, 0) : referent.offset + 1].strip():
            raise InputError(f"the mark of {referent.name} touches no word")
    return Utterance(text, None, tuple(marks), referents=named if referents else None)


def _checked_label(written: str) -> str:
    label = written.replace("們", "们").replace("您", "你").replace("妳", "你").replace("？", "?")
    if label.startswith("="):
        raise InputError(f"<{written}> must stand just before 他, 她 or 它")
    if base_label(label) not in LABELS and label != UNNAMED:
        raise InputError(f"unknown label <{written}>; if it is text, write \\<{written}>")
    return label


def format_text(
    text: str, marks: Iterable[Mark], referents: Sequence[Referent] | None = None
) -> str:
    """Write marks into a text, escaped so that parsing gives both back."""
    tags = [(0, "=")] if referents is not None and not referents else []
    tags += [(mark.offset, mark.label) for mark in marks]
    tags += [(it.offset, f"{'' if it.length else it.label}={it.name}") for it in referents or ()]
    parts, done = [], 0
    for offset, tag in sorted(tags, key=lambda pair: pair[0]):
        parts += [_TO_ESCAPE.sub(_escape, text[done:offset]), f"<{tag}>"]
        done = offset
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
            utterance = _parse_utterance(line[start:].strip(), utterances)
        if utterance.text:
            utterances.append(replace(utterance, speaker=(speaker or "").strip() or None))


def read(path: Path, encoding: str | None = None) -> list[Conversation]:
    return list(parse(read_text(path, encoding), str(path)))


def format_conversations(conversations: Iterable[Conversation]) -> Iterator[str]:
    """Yield the lines of a marked file, each with its newline."""
    for conversation in conversations:
        yield f"{SEPARATOR if conversation.supervision == 'complete' else PARTIAL_SEPARATOR}\n"
        for utterance in conversation.utterances:
            yield format_line(utterance)


def format_line(utterance: Utterance) -> str:
    text = re.sub("[\r\n]", " ", format_text(utterance.text, utterance.marks, utterance.referents))
    return (speaker_prefix(utterance) or "\t" * is_separator(text)) + text + "\n"
