"""Which lines of a subtitle file are Chinese speech."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from functools import lru_cache

from ...text.chinese import fold, has_chinese
from ...text.japanese import has_kana, shows_chinese, shows_japanese
from ...text.speech import CAPTION, JAPANESE, NO_CHINESE, NOTES, SONG, why_not_speech
from .cues import Cue
from .lines import Line, lines_of

SIGN, KARAOKE = "signs and titles", "karaoke and effects"

_CHINESE = "cn|ch[sti]?|zh[st]?|sc|tc|gb|big"
_JAPANESE = "jp|jpn|jap?|japanese"
_LANGUAGE = f"(?:{_CHINESE}|{_JAPANESE}|eng?|[cj])?"
#: These match a style's name as `_words` spells it.
_STYLES = {
    SONG: re.compile(
        rf"\b{_LANGUAGE}(?:(?:nc)?(?:op|ed|oped)|opening|ending|insert|ins|(?:insert)?songs?|sing"
        rf"|lyrics?|lrc|kara(?:oke)?|romaji|kanji|music|bgm|ost|theme){_LANGUAGE}\b"
        rf"|^in ?{_LANGUAGE}$"
        "|歌[词曲]|插入[歌曲]|插曲|主题[歌曲]|角色歌|片[头尾]|唱歌|^歌$"
    ),
    SIGN: re.compile(
        r"\b(?:signs?|(?<!sub )(?!sub)[a-z]*titles?|staff|credits?|notes?|comments?|cmt|tips?|tn"
        r"|annotations?|(?<!off )(?:on)?screen(?:text)?|scr|ts|typeset(?:ting)?|logo|info|eyecatch"
        r"|banner|ruby|furigana|fx|effects?|sms|e?mail|letter|location|biaoti|zhushi"
        rf"){_LANGUAGE}\b"
        "|[屏萤荧银]幕|屏[字显注]|^屏$|画面(?!外)|标[题注牌识语示]|[注註][释解]|[译备批][注註]|^[注註]$"
        "|说明|介绍|科普|制作|名单|职员|字幕组|特效|招牌|告示|贴[图字]|水印|声明|集数|[人地]名|地点"
        "|短信|简讯|邮件|信件|片名|看板|字卡|花字|旁[注註]"
    ),
}
_SPEECH_STYLE = re.compile("对[白话]|台词|旁白|独白|dialog")
_JAPANESE_STYLE = re.compile(rf"\b(?:{_JAPANESE})\b|jpn?\b|日[文语字]|(?:^|\W)日(?:$|\W)")
_CHINESE_STYLE = re.compile(rf"\b(?:{_CHINESE})|中")
_EFFECTS = {
    KARAOKE: re.compile(r"(?i)(?:fx|karaoke|template|code)\b"),
    SIGN: re.compile(r"(?i)banner|scroll"),
}
_SIGN_ACTOR = re.compile(
    "signs?|title|text|note|(?:on ?)?screen(?: ?text)?|屏幕字?|萤幕字?|画面字?|标题|[注註]释|歌词"
)
_OVERRIDE = re.compile(r"\{[^{}]*+\}")
_SYLLABLE = re.compile(r"\\[kK][fot]?\d")
_PLACED = re.compile(r"\\(?:pos|move)\(")
_TRANSFORMED = re.compile(r"\\(?:fr[xyz]?|fa[xy])-?[0.]*+[1-9]|\\(?:org|i?clip)\(")
_RESTYLED = re.compile(r"\\(?:fn|fs\d|1?c&|fade?\(|an[17])")
_JOB = (
    "(?:翻译|校对|时间轴|时轴|压制|后期|片源|特效|听译|监制|总监|字幕|制作|作词|作曲"
    "|编曲|演唱|繁化)"
)
_CREDIT = re.compile(f"(?:[译备]?[注註]释?|ps|{_JOB}[&/ ]?){{1,3}}")
_NOTICE = re.compile(
    "本字幕由|字幕组.{0,6}(?:出品|制作|招募)|仅供.{0,6}(?:学习|交流|试看)|(?:禁止|请勿|严禁)用[于作]商业"
    rf"|^※|^第[\d一二三四五六七八九十]{{1,4}}话(?:\s|$)|^下[集回期]预告$|^{_JOB} \S++ ++{_JOB} "
)


@lru_cache(maxsize=1024)
def _words(style: str) -> str:
    parted = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{3})", " ", style)
    return " ".join(re.findall(r"[a-z]+|[^\W\d_a-z]+", fold(parted)))


def _kind(patterns: dict[str, re.Pattern[str]], name: str) -> str | None:
    return next((kind for kind, pattern in patterns.items() if pattern.search(name)), None)


def _track(cue: Cue, lines: Sequence[Line], index: int) -> Hashable:
    """Return a line's style and its place on the screen. A bilingual file gives each a language."""
    return lines[index].style, cue.rank, index == 0, index == len(lines) - 1


def _is_typeset(cue: Cue) -> bool:
    """Tell whether a cue has a place and a look of its own. Speech is at most moved aside."""
    return bool(_PLACED.search(cue.raw) and _RESTYLED.search(cue.raw))


def _is_japanese(text: str) -> bool:
    return has_kana(text) and why_not_speech(text) == JAPANESE


def _leaning(text: str) -> int:
    """Weigh a line as evidence of Japanese, in which few lines lack kana and none is Chinese."""
    return 2 if _is_japanese(text) else -4 if shows_chinese(text) else -has_chinese(text)


class SpeechFilter:
    """Says why lines are not speech. It first reads the whole file, to see what is usual in it."""

    def __init__(self, cues: Iterable[Cue], styles: Iterable[str] | None) -> None:
        self._styles = None if styles is None else {style.lstrip("*").lower() for style in styles}
        #: For each track: how far its lines lean to Japanese.
        self._balance: Counter[Hashable] = Counter()
        #: For each style: how many more of its cues are typeset than are not.
        self._typeset: Counter[str | None] = Counter()
        for cue in cues:
            self._typeset[cue.style] += 1 if _is_typeset(cue) else -1
            lines = list(lines_of(cue))
            for index, line in enumerate(lines):
                self._balance[_track(cue, lines, index)] += _leaning(line.text)

    def reasons(self, cue: Cue, lines: Sequence[Line]) -> list[str | None]:
        """Return why each of a cue's lines is passed over, or None."""
        tags = "".join(_OVERRIDE.findall(cue.raw))
        placed, effect = _PLACED.search(tags), _kind(_EFFECTS, cue.effect)
        if effect == KARAOKE or _SYLLABLE.search(tags):
            return [KARAOKE] * len(lines)
        stands_out = _is_typeset(cue) and self._typeset[cue.style] <= 0
        if placed and sum(len(line.text) for line in lines) == 1:
            effect = KARAOKE
        elif (placed and _TRANSFORMED.search(tags)) or stands_out:
            effect = SIGN
        elif _SIGN_ACTOR.fullmatch(_words(cue.speaker or "")):
            effect = SIGN  # some groups say so in the Name field
        if len(lines) > 2 and lines[0].text == lines[-1].text and lines[0].text in tuple(NOTES):
            effect = SONG
        return [self._reason(cue, lines, index, effect) for index in range(len(lines))]

    def _reason(
        self, cue: Cue, lines: Sequence[Line], index: int, effect: str | None
    ) -> str | None:
        line = lines[index]
        text, style = line.text, _words(line.style or "")
        chosen = self._styles is not None and line.style is not None
        if chosen and (line.style or "").lower() not in (self._styles or ()):
            return "other styles"
        kind = effect or (None if _SPEECH_STYLE.search(style) else _kind(_STYLES, style))
        if kind and not chosen:
            return kind
        if not text:
            return CAPTION
        if _is_japanese(text):
            return JAPANESE
        if not has_chinese(text):
            return NO_CHINESE
        if _CREDIT.fullmatch(fold(line.label or "")) or _NOTICE.search(fold(text)):
            return SIGN
        balance = self._balance[_track(cue, lines, index)]
        named = _JAPANESE_STYLE.search(style) and not _CHINESE_STYLE.search(style)
        by_kanji = (balance > 0 or shows_japanese(text)) and not shows_chinese(text)
        return JAPANESE if not chosen and (named or by_kanji) else None
