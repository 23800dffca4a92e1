"""Conversations as a self-contained page, with the recovered pronouns highlighted."""

from collections.abc import Iterable, Iterator
from html import escape

from spacy.tokens import Doc

from ..pipeline.extensions import AnnotatedTurn, annotated_turns
from ..text.labels import written_form

# Every rule is scoped, since Jupyter shows the fragment inside its own page.
_STYLE = """<style>
.dpr{font:16px/1.9 system-ui,sans-serif;max-width:46em;margin:1em auto;padding:.6em 1em;
color:#1f2328;background:#fff}
.dpr section+section{border-top:1px solid #d0d7de;margin-top:1em;padding-top:1em}
.dpr .turn{display:flex;gap:.7em;margin:.4em 0;align-items:baseline}
.dpr .name{flex:0 0 5em;text-align:right;font-size:.85em;color:#57606a;overflow-wrap:anywhere}
.dpr .said{padding:.15em .7em;border-radius:.6em;background:hsl(var(--hue) 60% 94%);
white-space:pre-wrap;overflow-wrap:anywhere;min-width:0}
.dpr mark{background:#ffd866;color:inherit;border-radius:.3em;padding:.1em .25em;margin:0 .1em}
.dpr mark.abstract{background:none;outline:1px dashed #8c959f;color:#57606a;font-size:.75em}
.dpr sub{font-size:11px;line-height:0;color:#57606a;margin-left:.2em;user-select:none}
</style>"""
_HEAD = (
    '<!DOCTYPE html>\n<html lang="zh">\n<head>\n<meta charset="utf-8">\n'
    '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
    "<title>Dropped pronouns</title>\n</head>\n<body>\n"
)
_TAIL = "</body>\n</html>\n"


def _turn(turn: AnnotatedTurn, colour: int) -> str:
    parts, done = [], 0
    for offset, label, score in turn.marks:
        form = written_form(label, traditional=turn.traditional)
        tag = "<mark>" if form else '<mark class="abstract">'
        parts += [
            escape(turn.text[done:offset]),
            f"{tag}{escape(form or label)}<sub>{score:.2f}</sub></mark>",
        ]
        done = offset
    name = f'<span class="name">{escape(turn.turn.speaker)}</span>' if turn.turn.speaker else ""
    said = "".join(parts) + escape(turn.text[done:])
    hue = (210 + 137 * colour) % 360
    return f'<div class="turn">{name}<span class="said" style="--hue:{hue}">{said}</span></div>\n'


def _fragment(conversations: Iterable[Iterable[AnnotatedTurn]]) -> Iterator[str]:
    yield f'{_STYLE}\n<div class="dpr">\n'
    for turns in conversations:
        colours: dict[str | None, int] = {}
        yield "<section>\n"
        yield from (
            _turn(annotated, colours.setdefault(annotated.turn.speaker, len(colours)))
            for annotated in turns
        )
        yield "</section>\n"
    yield "</div>\n"


def page(conversations: Iterable[Iterable[AnnotatedTurn]]) -> Iterator[str]:
    yield _HEAD
    yield from _fragment(conversations)
    yield _TAIL


class _Page(str):
    def _repr_html_(self) -> str:
        return self.removeprefix(_HEAD).removesuffix(_TAIL)


def render(docs: Doc | Iterable[Doc]) -> str:
    """Return an HTML page of one annotated Doc or several. Jupyter displays the result."""
    return _Page("".join(page(map(annotated_turns, [docs] if isinstance(docs, Doc) else docs))))
