"""Finding code, data and file paths in a text."""

import re
from collections.abc import Iterator, Sequence

from .chinese import HAN
from .conversation import Range

_FENCE = re.compile(r"\s*+(`{3,}+|~{3,}+) ?([\w+#.-]*+)\s*+", re.ASCII)
_OPEN_FENCE = re.compile(
    r"(?m)^[ \t]*+(`{3,}+|~{3,}+)[^`~\n]*+\n|(?<!`)(`{3,}+)[ \t]*+[!-_a-}]*+[ \t]*+\r?\n"
)
_INLINE = re.compile(
    r"(?<!`)(`{1,4}+)(?![^`\n]{0,3}´|[)）])"  # not the eye of a face, as in (`Д´)
    r"[^`\n](?:[^`\n]|(?!\1)`){0,1000}+\1"
    r"|(?<!`)```[^`]++```"
    r"|(?<![A-Za-z0-9_.])[A-Za-z_][A-Za-z0-9_.]*+\((?:[a-z_]++=)?f?[\"'][^()\n]*+\)"  # a call
    r"|\{\s*+\\?\"[^{}]*+\}|\$\$[^$]++\$\$|\{\{[^{}]*+\}\}|\$\{[^{}]*+\}|\[CQ:[^\[\]]*+\]"
    r"|(?<=\])\([^()\s]*+\)"  # a Markdown link's target
)
_STATEMENT = re.compile(
    r"""(?mx)^[ \t]*+(?:
        (?://[ ]|\#{1,6}[ ]|/\*|\$[ ][a-z]|>>>[ ]|<!--)
      | "[^"\n]*+":[ ]*+["\[{\d]
      | (?:(?:const|let|var|export)[ ])?[A-Za-z_][\w.\[\]]*+[ ]?[:+]?=[ ]?f?["'\[{]
      | (?:(?:return|raise|throw|new|await|def|function)[ ]){0,2}[A-Za-z_][\w.]*+\(
        (?=.*(?:\);|["']\)|\):|\)[ ]\{))
      | (?:return|echo|print|puts)[ ]f?["']
      | (?:SELECT|INSERT[ ]INTO|UPDATE|DELETE[ ]FROM)[ ](?=.*(?:FROM|VALUES|SET|WHERE))
      | git[ ][a-z]++[ ]-
      | (?=[A-Za-z_][ -~]{0,200}?[=;(])[ -~]{1,200}?(?:[ ]\#[ ]|[ ;]//)  # with a comment
    ).*""",
    re.ASCII,
)
_JSON = re.compile(r'(?s)\s*+(?:\[\s*+)*+(?:\{\s*+["\']|(?<=\[)").*[\]}]\s*+')
_TAG = re.compile(r"<(/?)([A-Za-z][\w:-]*+)(?:\s[^<>]*+)?>", re.ASCII)
#: Elements that only lay out or style what is said.
_FORMATTING = re.compile(
    "(?i)[abcipqsuv]|big|blockquote|body|center|del|div|em|font|html|ins|lang|li|mark|[ou]l|ruby"
    "|small|span|speak|strike|strong|su[bp]|voice"
)

_WORD = re.compile(r"[^\s，。！？；：、“”‘’《》「」\"'<>|*?,;`]+")
_ROOT = re.compile(r"(?<![A-Za-z])[A-Za-z]:[\\/]|\\\\\w|(?<![\w.~])(?:~|\.\.?)[\\/]\w")
_SEPARATOR = re.compile(r"[\\/]")
# One slash between Chinese words means "or", and one backslash is a comma.
_FOLDERS = re.compile(rf"(?<!\d)[\\/][^\\/{HAN}]*+[{HAN}][^\\/]*+[\\/]")
_EXTENSION = re.compile(
    r"(?i)\.(?:txt|md|docx?|xlsx?|pptx?|pdf|[ct]sv|jsonl?|xml|html?|ya?ml|log|ini|srt|ass|vtt"
    r"|jpe?g|png|gif|webp|heic|bmp|svg|psd|mp[34]|m4a|wav|flac|amr|opus|mkv|avi|mov|zip|rar|7z"
    r"|tar|gz|exe|apk|dmg|epub|wps|py|js|sh|sql|java|cpp)(?![A-Za-z])"
)
_CHINESE_NAME = re.compile(
    rf"[{HAN}](?:[\d_.()（）\[\]【】vV-]*+|[\\/][^\\/]*+)\Z|[\\/][^\\/{HAN}]*+[{HAN}]"
)
# So do several between the items of a list, unless what comes first leads into a path.
_LIST = re.compile(rf"[^\\/]*[{HAN}](?<![在到至是为為进進于於开開录錄径徑夹夾])(?:/[^\\/]++)++")
_NEW_TYPE = re.compile(r"[转轉改存换換][成为為]\.[A-Za-z\d]++[^.]*+\Z")
_AFTER_PREPOSITION = re.compile(r"[^\\/]*[在到至是为為进進于於](?=/[^/]*+/)")


def opens_fence(line: str) -> bool:
    """Tell whether a line starts a code block. A bare ~~~ is how people sigh."""
    match = _FENCE.fullmatch(line)
    return match is not None and (match[1][0] == "`" or bool(match[2]))


def closes_fence(opening: str, line: str) -> bool:
    first, last = _FENCE.fullmatch(opening), _FENCE.fullmatch(line)
    return bool(first and last and last[1].startswith(first[1]) and not last[2])


def fenced_lines(lines: Sequence[str]) -> Iterator[Range]:
    """Yield the ranges of lines that stand between two code fences, with the fences."""
    first = None
    for number, line in enumerate(lines):
        if first is None:
            first = number if opens_fence(line) else None
        elif closes_fence(lines[first][:200], line):
            yield first, number + 1
            first = None


def _blocks(text: str) -> Iterator[Range]:
    """Yield the fenced blocks of one message. A cut message leaves its last one open."""
    end = 0
    while opening := _OPEN_FENCE.search(text, end):
        fence = opening[1] or opening[2]
        before = text[text.rfind("\n", 0, opening.start()) + 1 : opening.start()]
        if before.count(fence) % 2:
            end = opening.end()  # it closes inline code
            continue
        closing = re.compile(rf"(?m)^[ \t]*+{fence}|(?<![`~]){fence}[ \t\r]*+$")
        match = closing.search(text, opening.end())
        if not match and (not opens_fence(opening[0]) or (before and opening[0].strip() == fence)):
            return  # people trail off with ``` and ~~~
        end = match.end() if match else len(text)
        yield opening.start(), end


def _elements(text: str) -> Iterator[Range]:
    opened: dict[str, list[int]] = {}
    for tag in _TAG.finditer(text):
        if not tag[1]:
            opened.setdefault(tag[2], []).append(tag.start())
        elif opened.get(tag[2]) and not _FORMATTING.fullmatch(tag[2]):
            yield opened[tag[2]].pop(), tag.end()


def code_ranges(text: str) -> Iterator[Range]:
    """Yield the code blocks, inline code, statements, JSON and XML in an utterance."""
    if _JSON.fullmatch(text) or text.startswith("<?xml"):
        yield 0, len(text)
        return
    yield from _blocks(text)
    yield from _elements(text)
    for pattern in (_INLINE, _STATEMENT):
        yield from (match.span() for match in pattern.finditer(text))


def _path_start(word: str, stem: int | None) -> int | None:
    """Return where a path starts in a run of text, given where its file extension does."""
    if root := _ROOT.search(word):
        return root.start()
    if stem is None and _LIST.fullmatch(word):
        return None
    if stem and _CHINESE_NAME.search(word, 0, stem) and not _NEW_TYPE.match(word, stem - 2):
        lead = _AFTER_PREPOSITION.match(word)
        return lead.end() if lead else 0
    separator = _SEPARATOR.search(word)
    return separator.start() if separator and _FOLDERS.search(word) else None


def path_ranges(text: str) -> Iterator[Range]:
    """Yield the paths and file names that hold Chinese. One with no root starts with its clause."""
    unfinished = None
    for match in _WORD.finditer(text):
        word, extensions = match[0], list(_EXTENSION.finditer(match[0]))
        start = _path_start(word, extensions[-1].start() if extensions else None)
        # A folder's name may hold a space or a comma.
        if match.start() == unfinished and (extensions or _SEPARATOR.search(word)):
            start = 0
        if start is None or "://" in word:  # a URL has no slots
            continue
        if extensions:
            yield match.start() + start, match.start() + extensions[-1].end()
        else:
            gap = text.startswith(tuple(" ，、"), match.end())
            unfinished = match.end() + gap
            yield match.start() + start, unfinished - text.startswith(" ", match.end())
