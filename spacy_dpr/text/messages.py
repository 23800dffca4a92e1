"""Reading the speaker and the text of one message, in the shapes that APIs and apps give it."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from ..errors import InputError
from .conversation import Utterance
from .roles import is_role, role_named, role_of_type


def field_names(spaced: str) -> tuple[str, ...]:
    return tuple(spaced.split())


#: The usual names of fields and columns, as `field_name` spells them, most telling first.
TEXT_FIELDS = field_names(
    "text content message utterance msg body messagetext messagecontent strcontent"
    " sentence 消息内容 訊息內容 聊天内容 聊天內容 发言内容 内容 內容 消息 訊息 文本"
    " 正文 台词 台詞 发言 發言"
)
SPEAKER_FIELDS = field_names(
    "speaker sender role from author user username nickname name talker sendername"
    " senderdisplayname speakerid senderid userid 说话人 說話人 发言人 發言人 发送者"
    " 發送者 发送人 發送人 发送方 傳送者 发件人 昵称 暱稱 用户 用戶 用户名 角色 姓名"
    " 名字"
)
TYPE_FIELDS = field_names(
    "type msgtype messagetype subtype typename localtype contenttype 类型 類型 消息类型 訊息類型"
)
#: These hold a role in place of a name, as ShareGPT's `from` does, unless an account is named too.
_SENDERS = field_names("from sender author 发送者 發送者 发送人 發送人 发送方 傳送者 发件人")
_ACCOUNTS = field_names("fromid senderid authorid userid")
#: All that `role_of` reads in a table.
ROLE_FIELDS = (*TYPE_FIELDS, "role", *_SENDERS, *_ACCOUNTS)
_TEXT_KEYS = (*TEXT_FIELDS, "parts", "value", "mes")
_SPEAKER_KEYS = ("speaker", "role", "senderdisplayname", "sendername", *SPEAKER_FIELDS)
_NAME_KEYS = ("name", "nickname", "displayname", "username", "firstname", "role", "id", "userid")
_ATTACHED = {"document", "file", "input_file", "resource"}
#: The types of the runs of a formatted message. Those of the second kind are never edited.
_STYLED = {"plain", "bold", "italic", "underline", "strikethrough", "spoiler", "blockquote"}
_STYLED |= {"text_link", "custom_emoji", "at", "face"}
_LITERAL = {"code", "pre", "link", "mention", "mention_name", "hashtag", "cashtag", "bot_command"}
_LITERAL |= {"email", "phone", "bank_card"}


class Run(NamedTuple):
    """A string of a message. It is the caller's own object, so a file's reader can place it."""

    text: str
    literal: bool = False


@dataclass(frozen=True)
class Message:
    #: Each part is an utterance, whose formatted runs are joined.
    parts: tuple[tuple[Run, ...], ...] = ()
    speaker: str | None = None
    role: str | None = None
    #: The parts that are not text, such as tool calls and images.
    others: int = 0


class Keys(NamedTuple):
    """The keys that a user names in place of the usual ones. Dots lead into nested objects."""

    text: str | None = None
    speaker: str | None = None
    conversation: str | None = None


@lru_cache(maxsize=1024)
def field_name(key: object) -> str:
    return re.sub(r"[\W_]", "", str(key)).lower()


@lru_cache(maxsize=1024)
def _present(names: tuple[str, ...], wanted: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(name for name in wanted if name in names)


def fields_of(record: Mapping[str, Any]) -> dict[str, Any]:
    """Return the values by `field_name`, without nulls. Arrow rows hold every key."""
    return {field_name(key): value for key, value in record.items() if value is not None}


def value_at(record: Any, path: str) -> Any:
    if isinstance(record, Mapping) and path in record:
        return record[path]
    for key in path.split("."):
        record = fields_of(record).get(field_name(key)) if isinstance(record, Mapping) else None
    return record


def _name(value: Any) -> str | None:
    if isinstance(value, Mapping):
        fields = fields_of(value)
        value = next((fields[key] for key in _NAME_KEYS if fields.get(key, "") != ""), None)
    return None if isinstance(value, list | Mapping | None) else str(value).strip() or None


def speaker_of(fields: Mapping[str, Any]) -> str | None:
    # In captions, `from` and `to` are times.
    start = fields.get("from")
    timed = isinstance(start, float) or ("to" in fields and isinstance(start, int))
    keys = (key for key in _present(tuple(fields), _SPEAKER_KEYS) if not (timed and key == "from"))
    return next(filter(None, (_name(fields[key]) for key in keys)), None)


def role_of(fields: Mapping[str, Any]) -> str | None:
    """Return the role that a message's type gives it, or else the one that it states."""
    kinds = [fields[key] for key in TYPE_FIELDS if isinstance(fields.get(key), str | int)]
    if isinstance(content := fields.get("content"), Mapping):
        kinds.append(content.get("content_type") or content.get("msgtype"))
    if implied := next(filter(None, map(role_of_type, kinds)), None):
        return implied
    if fields.get("issystem") is True or fields.get("system") is True:
        return "system"
    author = fields.get("author")
    if isinstance(author, Mapping) and author.get("role"):
        return str(author["role"]) if fields.get("recipient", "all") == "all" else "tool"
    stated = _name(fields.get("role")) or next(filter(is_role, map(str, kinds)), None)
    if stated or any(key in fields for key in _ACCOUNTS):
        return stated and stated.lower()
    senders = (fields[key] for key in _SENDERS if isinstance(fields.get(key), str))
    return next(filter(None, map(role_named, senders)), None)


def _holds_messages(value: Any) -> bool:
    """Tell a message, or a list of them, from the content of one."""
    if isinstance(value, list):
        return any(
            isinstance(item, list)
            or _holds_messages(item)
            or (isinstance(item, Mapping) and item.get("content") and not item.get("type"))
            for item in value
        )
    if isinstance(value, str) or not isinstance(value, Mapping):
        return False
    fields = fields_of(value)
    return any(key in fields for key in SPEAKER_FIELDS[:6]) and text_key(fields) is not None


def text_key(fields: Mapping[str, Any]) -> str | None:
    """Return the field that holds a message's own text."""
    keys = []
    # LangChain wraps a message's fields.
    wrapped = ("data",) if isinstance(kind := fields.get("type"), str) and is_role(kind) else ()
    for key in _present(tuple(fields), _TEXT_KEYS + wrapped):
        if _holds_messages(value := fields[key]):
            continue
        if isinstance(value, Mapping):
            if text_key(fields_of(value)):
                keys.append(key)
        elif isinstance(value, str | list) or key in TEXT_FIELDS[:2]:
            keys.append(key)
    return next((key for key in keys if fields[key] != ""), keys[0] if keys else None)


def _text_of_part(part: Any) -> str | None:
    if isinstance(part, Mapping):
        fields = fields_of(part)
        keys = (key for key in ("text", "value", "content", "data") if key in fields)
        return next((_text_of_part(fields[key]) for key in keys), None)
    if not isinstance(part, str | None):
        raise InputError(f"expected its text as a str, got {type(part).__name__}")
    return part


def _is_text(part: Mapping[str, Any], kind: str) -> bool:
    if part.get("thought") or role_of_type(kind) or kind in _LITERAL or kind in _ATTACHED:
        return False
    return kind.endswith("text") or part.get("text") is not None


def read_content(content: Any) -> tuple[tuple[tuple[Run, ...], ...], int]:
    """Return the parts that are text, and the number of others."""
    if isinstance(content, Mapping) and not role_of_type(content.get("type")):
        fields = fields_of(content)
        return read_content(fields.get(text_key(fields) or "value"))
    items = content if isinstance(content, list) else [content]
    kinds = [
        str(item.get("type") or "text").lower() if isinstance(item, Mapping) else ""
        for item in items
    ]
    formatted = any(kind in _STYLED or (kind in _LITERAL and "" in kinds) for kind in kinds)
    runs, others = [], 0
    for item, kind in zip(items, kinds, strict=True):
        literal = formatted and kind in _LITERAL
        if kind and not (literal or _is_text(item, kind)):
            others += 1
        elif (text := _text_of_part(item)) is not None:
            runs.append(Run(text, literal))
    return (tuple(runs),) if formatted else tuple((run,) for run in runs), others


def message_of(record: Mapping[str, Any], keys: Keys) -> Message:
    """Read an object as a message, which may have no text."""
    fields = fields_of(record)
    content = value_at(record, keys.text) if keys.text else fields.get(text_key(fields) or "")
    speaker = _name(value_at(record, keys.speaker)) if keys.speaker else speaker_of(fields)
    role = role_of(fields)
    # A tool may return any data.
    parts, others = ((), 1) if role == "tool" and _is_data(content) else read_content(content)
    return Message(parts, speaker or role, role, others)


def _is_data(content: Any) -> bool:
    items = content if isinstance(content, list) else [content]
    return not all(
        isinstance(item, str | None) or (isinstance(item, Mapping) and item.get("type") == "text")
        for item in items
    )


def said(text: str, role: str | None = None) -> Message:
    return Message(((Run(text),),), role, role)


def join_runs(parts: Iterable[Iterable[Run]], speaker: str | None) -> Utterance:
    """Return parts as one utterance, with a newline between them."""

    def runs() -> Iterator[Run]:
        for number, part in enumerate(parts):
            yield from [Run("\n"), *part] if number else part

    texts, frozen, length = [], [], 0
    for text, literal in runs():
        texts.append(text)
        if literal:
            frozen.append((length, length + len(text)))
        length += len(text)
    return Utterance("".join(texts), speaker, frozen=tuple(frozen))
