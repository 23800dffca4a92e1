"""Which messages are speech, going by their sender and their type."""

import re
from collections.abc import Collection
from dataclasses import replace

from .conversation import Utterance

NOTICE, SYSTEM, TOOL, OTHER_ROLE = "notices", "system messages", "tool messages", "other roles"

_SAME_ROLE = {
    **dict.fromkeys(("系统", "系統"), "system"),
    **dict.fromkeys(("human", "prompter"), "user"),
    **dict.fromkeys(("gpt", "chatgpt", "model", "ai", "bot", "AIMessageChunk"), "assistant"),
    **dict.fromkeys(
        ("function", "function_call", "function_response", "observation", "ipython"), "tool"
    ),
    **dict.fromkeys(("tool_call", "tool_response", "tool_result", "tool_use"), "tool"),
}
_SILENT = {"system": SYSTEM, "developer": SYSTEM, "tool": TOOL}
_APP_ACCOUNT = re.compile(r"系[统統](?:消息|訊息|通知|提示)(?:\(\d+\))?|.*\(10000(?:00)?\)")
_TOOL_TYPE = re.compile(
    r"(?:\w+_)?(?:tool|function)(?:_(?:use|call|result|response|output))*"
    r"|\w*(?:search|computer|interpreter|mcp|shell|generation)_(?:call|result)(?:_output)?"
    r"|\w*(?:reasoning|thinking)\w*|thoughts?|summary_text|code|execution_output|tether_\w+"
)
_NOTICE_TYPE = re.compile(
    r"10\W?00[02]|1(?:\.0*)?e\+0?4|sysmsg"
    r"|(?:m\.)?notice|notification|revoked?|recall(?:ed)?|system_?(?:message|msg|notice)"
    r"|(?:channel|group)_(?:join|leave|topic|purpose|name|archive)|guildmemberjoin"
    r"|channel(?:pinnedmessage|(?:name|icon)change)|recipient(?:add|remove)|threadcreated"
    r"|(?:un)?pinned_item"
    r"|(?:微信|分享|[语語]音|视频|視訊)?(?:系[统統]|撤回|通知|[红紅]包|转账|轉帳|拍一拍|位置|名片|链接"
    r"|連結|文件|檔案|小程序|(?<=.)通[话話])(?:消息|訊息|提示|通知)?"
)
# What an app writes in a member's name.
_PLACEHOLDER = re.compile(
    r"(?:(?:[这此這该該][条則個]?)?(?:消息|信息|訊息)已被?[删刪]除|正在等待此(?:消息|訊息)"
    r"|[你您]已?[删刪]除了?[这此這][条則個]?(?:消息|信息|訊息)"
    r"|(?:[你您]|[对對]方|[\"“].{1,40}[\"”] ?)?(?:已[撤收]回了?|[撤收]回了)(?:一[条條則])?"
    r"(?:消息|信息|訊息)(?:，?重新编辑)?"
    r"|未接的?(?:语音|語音|视频|視訊)?(?:通[话話]|[来來][电電])|☎ .*"
    r"|<(?=[^<>]{0,80}?(?:省略|略去|忽略|媒[体體]|附件|已附加|omitted|attached))[^<>]{1,80}>"
    r"|位置[:：] ?https?://\S+|\[(?:位置(?:信息|資訊|訊息)?|自[动動]回[复覆])\].*|已建立相簿"
    r"|[对對]方已成功接收了?[你您][发發]送的.*|.{0,20}[请請]使用最?新版本?手[机機]QQ.*"
    r"|.{1,80} [(（](?:文件附件|附件|附件檔案|file attached)[)）]"
    r"|(?:图片|圖片|影像|视频|影片|音频|音訊|贴图|貼圖|贴纸)已(?:省略|略去|忽略)"
    r"|我通过了你的朋友验证请求，现在我们可以开始聊天了|以上是打招呼的内容)。?"
)


def common_role(role: str) -> str:
    """Return OpenAI's name for a role that other formats call `human`, `gpt` or the like."""
    return _SAME_ROLE.get(role, role)


def is_role(name: str) -> bool:
    return common_role(name) in ("user", "assistant", *_SILENT)


def why_silent(role: str | None) -> str | None:
    """Return what a sender's messages are if they are not speech."""
    if role and _APP_ACCOUNT.fullmatch(role):
        return NOTICE
    return _SILENT.get(common_role(role or ""))


def role_named(name: str) -> str | None:
    """Return the role that a name spells. Tool and Developer, with capitals, are people."""
    return "system" if name in ("System", "SYSTEM") else name if is_role(name) else None


def role_of_type(kind: object) -> str | None:
    """Return the role that a message's type implies, if it is not that of speech."""
    name = str(kind).strip().lower()[:60].removesuffix(".0")
    if name in _SILENT:
        return name
    return (
        "tool" if _TOOL_TYPE.fullmatch(name) else "system" if _NOTICE_TYPE.fullmatch(name) else None
    )


def why_passed_over(
    text: str, speaker: str | None, role: str | None, chosen: Collection[str] | None = None
) -> str | None:
    """Return why a message gets no pronoun, or None if it may.

    chosen: The roles or speakers to edit, in place of all who speak.
    """
    if _PLACEHOLDER.fullmatch(text.strip()):
        return NOTICE
    silent = NOTICE if _APP_ACCOUNT.fullmatch(speaker or "") else why_silent(role)
    if chosen is None:
        return silent
    names = (role or speaker,) if silent else (role, speaker)
    wanted = {common_role(name.lower()) for name in chosen}
    if any(common_role(name.lower()) in wanted for name in names if name):
        return None
    return silent or OTHER_ROLE


def as_context(utterance: Utterance, reason: str | None) -> Utterance | None:
    """Return what the model reads of a message. Someone who is not chosen is still context."""
    if reason == OTHER_ROLE:
        return replace(utterance, frozen=((0, len(utterance.text)),))
    return None if reason else utterance
