"""Finding the messages in JSON data. Files, `make_doc`, `LiveChat` and Ray all read them here."""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

from ..errors import InputError
from .chinese import has_chinese
from .messages import (
    SPEAKER_FIELDS,
    TEXT_FIELDS,
    Keys,
    Message,
    Run,
    field_name,
    fields_of,
    join_runs,
    message_of,
    read_content,
    role_of,
    said,
    speaker_of,
    text_key,
    value_at,
)
from .roles import TOOL, is_role, why_silent

NO_TEXT, OTHER_FIELD = "no text", "other fields"

_CONVERSATION_IDS = ("conversationid", "conversation", "dialogueid", "sessionid")
_LISTS = re.compile(
    "messages|conversations?|dialog(?:ue)?s?|turns|history|utterances|chats?|contents|对话|對話"
)
_STRING_LISTS = re.compile(f"{_LISTS.pattern}|context|lines|sentences|texts|train|dev|valid|test")
#: The lists whose texts the object's own text joins, as in Whisper's output.
_SEGMENTS = ("segments", "chunks", "utterances", "sentences", "sentenceinfo")
_SYSTEM = ("system", "systemprompt", "systeminstruction", "instructions")
_PROMPTS = ("instruction", "prompt", "query", "question", "human", "input")
_REPLIES = ("output", "response", "answer", "completion", "assistant", "chosen", "rejected")
TOOL_FIELDS = re.compile(r"tools|functions|(?:tool|function)(?:calls?|response|(?:use)?results?)")
#: Fields that hold a call's data, fragments, or quotations of what is said elsewhere.
_NEVER = re.compile(
    "arguments|parameters|schema|responseformat|error|delta|logprobs|words|tokens|attachments|embeds"
    "|.*entities|quoted?(?:message)?|replyto(?:message)?|referencedmessage"
)
#: Fields that hold no speech when they stand beside messages, or list plain strings.
_DATA = re.compile(
    "annotations|citations|sources|documents|docs|chunks|references|searchresults|files|blocks"
    "|elements|.*buttons|poll|options|reactions|tags|keywords|labels|names|members"
    "|participants|users|stop|stopsequences|enum|translations|edits|edithistory|versions"
)
_SPEAKERS = frozenset(SPEAKER_FIELDS)
_SENTENCE = re.compile("[，。？！?!]|[了吗嗎呢吧啊]$")


class BadMessage(InputError):
    """Takes a cause, and the value at fault."""

    def __str__(self) -> str:
        return str(self.args[0])


class Found(NamedTuple):
    message: Message
    #: The runs of other fields that repeat its text.
    copy: tuple[Run, ...] = ()


class Joined(NamedTuple):
    """Messages, and a text that repeats them all."""

    segments: list[Message]
    text: str


class Reached(NamedTuple):
    """Says that every message to come stands in this value or after it."""

    value: Any


#: A string says why something was passed over, and None parts two conversations.
Event = Found | Joined | Reached | str | None


def strings_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping | list):
        for inner in value.values() if isinstance(value, Mapping) else value:
            yield from strings_in(inner)


def _left(value: Any, reason: str) -> list[str]:
    return [reason] if any(map(has_chinese, strings_in(value))) else []


def _role_and_text(value: Any) -> bool:
    return (
        isinstance(value, list | tuple)
        and len(value) == 2
        and all(isinstance(item, str) for item in value)
        and is_role(value[0])
    )


def _is_exchange(fields: Mapping[str, Any]) -> bool:
    """Tell whether an object is a prompt with its reply, as Alpaca's are."""
    prompted, replied = (
        any(isinstance(fields.get(key), str) for key in keys) for keys in (_PROMPTS, _REPLIES)
    )
    if all(isinstance(fields.get(key), str) for key in ("user", "assistant")):
        return True
    return prompted and (replied or "model" in fields or "instruction" in fields)


def without_other_messages(record: Mapping[str, Any]) -> dict[str, Any]:
    """Return a message without the fields that could be read as further messages."""
    others = {*_PROMPTS, *_REPLIES, *_SEGMENTS, "replies", "comments"}
    return {
        name: value
        for name, value in record.items()
        if not (field_name(name) in others or _LISTS.fullmatch(field_name(name)))
    }


def _rich_text(value: Any) -> Iterator[Run]:
    if isinstance(value, Mapping) and isinstance(value.get("text"), str):
        yield Run(value["text"])
    elif isinstance(value, Mapping | list):
        for inner in value.values() if isinstance(value, Mapping) else value:
            yield from _rich_text(inner)


def _copy(message: Message, fields: Mapping[str, Any]) -> tuple[Run, ...]:
    """Return the runs of the fields in which Telegram, Slack and others repeat a message."""
    originals = [run.text for part in message.parts for run in part]
    for key in ("textentities", "blocks", "content", "rawmessage", "formattedbody"):
        if (value := fields.get(key)) is None:
            continue
        runs = (Run(value),) if isinstance(value, str) else tuple(_rich_text(value))
        texts = [run.text for run in runs]
        apart = originals and all(text is not originals[0] for text in texts)
        if apart and (key == "blocks" or "".join(originals).strip() in "".join(texts)):
            return runs
    return ()


class MessageFinder:
    """Walks JSON values in order. Each list of messages is a conversation."""

    def __init__(self, keys: Keys) -> None:
        self.keys = keys
        #: Whether a message, or an empty list of them, has been seen.
        self.found = False
        self.found_speaker = False
        self._conversation: Any = None

    def walk(self, value: Any, key: str = "", aside: bool = False) -> Iterator[Event]:
        """Yield what a value holds.

        aside: Whether it stands beside messages or in one, where not every text is a message.
        """
        if isinstance(value, Mapping):
            yield from self._object(value, listed=False, aside=aside)
        elif isinstance(value, list):
            self.found |= not value and (not key or bool(_LISTS.fullmatch(key)))
            yield from self._list(value, key, aside)

    def _is_message(self, value: Any, *, listed: bool = True, aside: bool = False) -> bool:
        if not isinstance(value, Mapping):
            return _role_and_text(value)
        if self.keys.text:
            text = value_at(value, self.keys.text)
            return isinstance(text, str | list) or (self.keys.text in value and text is None)
        fields = fields_of(value)
        key = text_key(fields)
        if key is None:
            blank = any(value.get(name, "") is None for name in TEXT_FIELDS[:2])
            return blank and not any(map(_LISTS.fullmatch, fields)) and not _is_exchange(fields)
        if _SPEAKERS.intersection(fields) - {"name" if key == "value" else ""}:
            return "name" not in fields or key in TEXT_FIELDS[:2] or listed or "role" in fields
        lists = set(filter(_LISTS.fullmatch, fields)) - {"history"}
        if any(isinstance(fields[name], list) for name in lists):
            return any(name in fields for name in _SEGMENTS)  # or else it is a title
        if _is_exchange(fields):
            return False
        return (listed or not aside) if key in TEXT_FIELDS[:2] else listed and key != "value"

    def _list(self, items: list[Any], key: str, aside: bool) -> Iterator[Event]:
        if items and all(isinstance(item, str) for item in items) and not _role_and_text(items):
            known = _LISTS if aside else _STRING_LISTS
            sentences = not aside and len(items) > 1 and any(map(_SENTENCE.search, items))
            spoken = not key or known.fullmatch(key) or key in ("replies", "comments") or sentences
            if self.keys.text or not spoken or _DATA.fullmatch(key):
                yield from _left(items, OTHER_FIELD)
                return
        elif not any(map(self._is_message, items)):
            # The pairs of a history are one conversation.
            for item in items:
                yield Reached(item)
                events = self.walk(item, "" if not aside else key, aside)
                yield from filter(None, events) if key == "history" else events
            return
        replies = aside and not _LISTS.fullmatch(key)
        yield from [] if replies else [None]
        for number, item in enumerate(items, 1):
            yield Reached(item)
            if isinstance(item, Mapping) and item.keys() == {"speaker"}:
                raise BadMessage(f'message {number} has no "text" or "content"', item)
            yield from self.item(item)
        yield from [] if replies else [None]

    def item(self, item: Any) -> Iterator[Event]:
        """Yield what an item in a list of messages holds."""
        if isinstance(item, str) or _role_and_text(item):
            self.found = True
            yield Found(said(item) if isinstance(item, str) else said(item[1], item[0]))
        elif isinstance(item, Mapping):
            empty = True
            for event in self._object(item, listed=True, aside=False):
                empty &= isinstance(event, Reached)
                yield event
            yield from [NO_TEXT] if empty else []
        else:
            yield from self.walk(item)

    def _object(self, record: Mapping[str, Any], *, listed: bool, aside: bool) -> Iterator[Event]:
        fields = fields_of(record)
        lists = any(isinstance(fields[key], list) for key in filter(_LISTS.fullmatch, fields))
        silent = None if lists else why_silent(role_of(fields))
        read: Collection[str] = ()
        if self._is_message(record, listed=listed, aside=aside):
            message = self._message(record)
            yield from self._new_conversation(fields)
            joined, segments = self._segments(message, fields)
            if segments:
                yield from (None, Joined(segments, message.parts[0][0].text), None)
            else:
                yield Found(message, _copy(message, fields))
            body = field_name(self.keys.text.split(".")[0]) if self.keys.text else text_key(fields)
            read, aside = (
                {body or "", joined, "textentities", "blocks", *self._repeats(fields)},
                True,
            )
        elif silent:
            yield from _left(record, silent)
        elif _is_exchange(fields) and not self.keys.text:
            yield from self._exchange(fields)
            read, aside = {*_SYSTEM, "history", *self._strings(fields)}, True
        else:
            aside |= lists
            if aside and not self.keys.text and isinstance(fields.get("text"), str):
                yield from _left(fields["text"], OTHER_FIELD)
        for name, value in () if silent else record.items():
            if (key := field_name(name) or "_") not in read:
                yield from self._field(key, value, aside)

    def _field(self, key: str, value: Any, aside: bool) -> Iterator[Event]:
        if key in _SYSTEM and aside:
            yield from self._system(value)
        elif not isinstance(value, Mapping | list):
            return
        elif TOOL_FIELDS.fullmatch(key):
            yield from _left(value, TOOL)
        elif _NEVER.fullmatch(key) or key in _SYSTEM or (aside and _DATA.fullmatch(key)):
            yield from _left(value, OTHER_FIELD)
        else:
            yield from self.walk(value, key, aside)

    def _message(self, record: Mapping[str, Any]) -> Message:
        self.found = True
        if self.keys.speaker and value_at(record, self.keys.speaker) is not None:
            self.found_speaker = True
        try:
            return message_of(record, self.keys)
        except InputError as error:
            raise BadMessage(str(error), record) from None

    def _new_conversation(self, fields: Mapping[str, Any]) -> Iterator[None]:
        name = next((fields[key] for key in _CONVERSATION_IDS if key in fields), None)
        name = value_at(fields, self.keys.conversation) if self.keys.conversation else name
        if isinstance(name, str | int | float) and name != self._conversation:
            self._conversation = name
            yield None

    @staticmethod
    def _repeats(fields: Mapping[str, Any]) -> list[str]:
        """Return the other fields of content, which say again what the text does."""
        return [key for key in ("content", "parts") if key in fields and speaker_of(fields)]

    @staticmethod
    def _strings(fields: Mapping[str, Any]) -> list[str]:
        user = ("user",) if "assistant" in fields else ()  # or else it is a name
        return [key for key in (*user, *_PROMPTS, *_REPLIES) if isinstance(fields.get(key), str)]

    def _segments(self, message: Message, fields: Mapping[str, Any]) -> tuple[str, list[Message]]:
        """Return the key and the messages of a list whose texts the message's own text joins."""
        for key in _SEGMENTS:
            items = fields.get(key)
            if isinstance(items, list) and len(message.parts) == 1 and message.parts[0]:
                segments = [
                    said(item) if isinstance(item, str) else self._message(item)
                    for item in items
                    if isinstance(item, str | Mapping)
                ]
                texts = (join_runs(segment.parts, None).text.strip() for segment in segments[:10])
                if any(text and text in message.parts[0][0].text for text in texts):
                    return key, segments
        return "", []

    def _system(self, value: Any) -> Iterator[Event]:
        try:
            parts, _ = read_content(value)
        except InputError:
            return  # a setting
        yield from [Found(Message(parts, "system", "system"))] if parts else []

    def _exchange(self, fields: Mapping[str, Any]) -> Iterator[Event]:
        self.found = True
        yield None
        for key in _SYSTEM:
            yield from self._system(fields.get(key))
        history = fields.get("history")
        for item in history if isinstance(history, list) else ():
            if isinstance(item, list) and not _role_and_text(item):
                turns = zip(item, ("user", "assistant") * len(item), strict=False)
                yield from (Found(said(*turn)) for turn in turns if isinstance(turn[0], str))
            else:
                yield from (event for event in self.item(item) if isinstance(event, Found | str))
        for key in self._strings(fields):
            if fields[key]:
                yield Found(said(fields[key], "assistant" if key in _REPLIES else "user"))
