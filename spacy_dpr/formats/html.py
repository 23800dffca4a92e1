"""Conversations as a self-contained page, with the recovered pronouns highlighted."""

from collections.abc import Iterable, Iterator
from html import escape

from spacy.tokens import Doc

from ..pipeline.extensions import AnnotatedTurn, annotated_turns
from ..text.conversation import Mark, Referent
from ..text.labels import CONCRETE, written_form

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
.dpr mark.referent{background:#b4e5c0}
.dpr .unsure{border-bottom:2px dotted #cf222e;color:#cf222e;font-size:.75em;margin:0 .2em;
user-select:none}
.dpr sub{font-size:11px;line-height:0;color:#57606a;margin-left:.2em;user-select:none}
</style>"""
_HEAD = (
    '<!DOCTYPE html>\n<html lang="zh">\n<head>\n<meta charset="utf-8">\n'
    '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
    "<title>Dropped pronouns</title>\n</head>\n<body>\n"
)
_TAIL = "</body>\n</html>\n"


def _mark(mark: Mark, traditional: bool) -> str:
    def shown(label: str) -> str:
        return escape(written_form(label, traditional=traditional) or label)

    details = [f"{shown(label)} {score:.2f}" for label, score in mark.alternatives]
    title = ", ".join([f"certainty {mark.certainty:.2f}", *details])
    if mark.unsure:
        choices = "/".join(shown(label) for label, _ in mark.alternatives[:2])
        return f'<span class="unsure" title="{title}">{choices}?</span>'
    tag = "<mark>" if mark.label in CONCRETE else '<mark class="abstract">'
    doubt = f' <abbr title="{title}">{mark.certainty:.0%}</abbr>' if mark.alternatives else ""
    return f"{tag}{shown(mark.label)}<sub>{mark.score:.2f}{doubt}</sub></mark>"


def _referent(referent: Referent) -> str:
    name = (
        f"= {referent.name}" if referent.length else referent.name + "的" * ("的" in referent.label)
    )
    return f'<mark class="referent">{escape(name)}<sub>{referent.score:.2f}</sub></mark>'


def _turn(turn: AnnotatedTurn, colour: int, unsure: bool) -> str:
    filled = {referent.offset for referent in turn.referents if not referent.length}
    marks = turn.marks + turn.unsure if unsure else turn.marks
    tags = [(it.offset + it.length, _referent(it)) for it in turn.referents]
    tags += [(it.offset, _mark(it, turn.traditional)) for it in marks if it.offset not in filled]
    parts, done = [], 0
    for offset, tag in sorted(tags, key=lambda pair: pair[0]):
        parts += [escape(turn.text[done:offset]), tag]
        done = offset
    name = f'<span class="name">{escape(turn.turn.speaker)}</span>' if turn.turn.speaker else ""
    said = "".join(parts) + escape(turn.text[done:])
    hue = (210 + 137 * colour) % 360
    return f'<div class="turn">{name}<span class="said" style="--hue:{hue}">{said}</span></div>\n'


def _fragment(conversations: Iterable[Iterable[AnnotatedTurn]], unsure: bool) -> Iterator[str]:
    yield f'{_STYLE}\n<div class="dpr">\n'
    for turns in conversations:
        colours: dict[str | None, int] = {}
        yield "<section>\n"
        yield from (
            _turn(annotated, colours.setdefault(annotated.turn.speaker, len(colours)), unsure)
            for annotated in turns
        )
        yield "</section>\n"
    yield "</div>\n"


def page(
    conversations: Iterable[Iterable[AnnotatedTurn]], *, unsure: bool = False
) -> Iterator[str]:
    yield _HEAD
    yield from _fragment(conversations, unsure)
    yield _TAIL


class _Page(str):
    def _repr_html_(self) -> str:
        return self.removeprefix(_HEAD).removesuffix(_TAIL)


def render(docs: Doc | Iterable[Doc], *, unsure: bool = False) -> str:
    """Return an HTML page of one annotated Doc or several. Jupyter displays the result.

    unsure: Also show, unapplied, the places where a pronoun is likely but its person is unsure.
    """
    conversations = map(annotated_turns, [docs] if isinstance(docs, Doc) else docs)
    return _Page("".join(page(conversations, unsure=unsure)))
