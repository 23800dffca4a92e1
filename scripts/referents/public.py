"""Referents inferred from public corpora's own labels. None of their test dialogues is read."""

import json
import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path

from scripts.common.public_corpora import unsegment
from spacy_dpr.text.conversation import Conversation, Referent, Utterance
from spacy_dpr.text.labels import THIRD_PERSON_PATTERN, UNNAMED

_PRONOUN = re.compile(THIRD_PERSON_PATTERN)
# Lines that lean on the context in another way, or have several sentences, stay unlabelled.
_UNCLEAR = re.compile("[这那该此][个部家首张位里儿本款些]|该|[。！？?!].|景点|餐馆|酒店")
_NAME = re.compile(r"[\w·]{2,14}")
#: Dialogues are cut into conversations of this many turns.
_TURNS = 8
#: A turn's speaker, text, and the entity that it is about, if that is known.
_Turn = tuple[str, str, str | None]


def _labelled(turn: _Turn, earlier: str, delete: bool) -> Utterance:
    """Label a turn from the entity that it is about."""
    speaker, text, name = turn
    if not (name and _NAME.fullmatch(name) and name in earlier):
        return Utterance(text, speaker)
    pronouns, referents = list(_PRONOUN.finditer(text)), None
    if name in text and not pronouns:
        repeated = re.search(f"(?:^|(?<=[，那])){re.escape(name)}(的?)(?=\\w{{3}})", text)
        if delete and repeated and text.count(name) == 1 and not re.search("[。！？].", text):
            gap = Referent(repeated.start(), 0, f"它{repeated[1]}", name)
            return Utterance(text.replace(repeated[0], ""), speaker, referents=(gap,))
        return Utterance(text, speaker, referents=None if _UNCLEAR.search(text) else ())
    if not _UNCLEAR.search(text) and name not in text and len({it[0] for it in pronouns}) <= 1:
        written = tuple(Referent(it.start(), len(it[0]), it[0], name) for it in pronouns)
        # Only a short question surely has room for the name.
        asks = len(text) <= 16 and text.endswith(("？", "?"))
        referents = written or ((Referent(0, 0, UNNAMED, name),) if asks else None)
    return Utterance(text, speaker, referents=referents)


def _conversations(dialogues: Iterable[Sequence[_Turn]]) -> Iterator[Conversation]:
    for number, turns in enumerate(dialogues):
        for start in range(0, len(turns), _TURNS):
            lines: list[Utterance] = []
            for turn in turns[start : start + _TURNS]:
                earlier = "\n".join(line.text for line in lines)
                lines += [_labelled(turn, earlier, number % 2 == 0)] if turn[1] else []
            if any(line.referents for line in lines):
                yield Conversation(tuple(lines), "partial")


def entity_name(name: str) -> str:
    """Return a KdConv entity's name without the note that tells it from its namesakes."""
    return re.sub("（.*", "", name)


def _kdconv(folder: Path) -> Iterator[list[_Turn]]:
    """A question is about the entity whose knowledge its answer uses."""
    for topic in ("film", "music", "travel"):
        for dialogue in json.loads((folder / f"data/{topic}/dev.json").read_bytes()):
            messages, turns = dialogue["messages"], []
            for number, message in enumerate(messages):
                text = " ".join(message["message"].split())
                sources = messages[number : number + 1 + text.endswith("？")]
                names = {
                    entity_name(it["name"]) for said in sources for it in said.get("attrs", ())
                }
                turns.append(("AB"[number % 2], text, names.pop() if len(names) == 1 else None))
            yield turns


def _crosswoz(folder: Path) -> Iterator[list[_Turn]]:
    """A request for details is about the last place that was named in its domain."""
    with zipfile.ZipFile(folder / "data/crosswoz/val.json.zip") as archive:
        dialogues = json.loads(archive.read("val.json"))
    for dialogue in dialogues.values():
        named: dict[str, str | None] = {}
        turns: list[_Turn] = []
        for message in dialogue["messages"]:
            acts = [act for act in message["dialog_act"] if act[0] != "General"]
            for domain in {act[1] for act in acts if act[2] == "名称"}:
                values = [act[3] for act in acts if act[1:3] == [domain, "名称"]]
                named[domain] = values[0] if len(values) == 1 else None
            domains = {act[1] for act in acts}
            asks = len(domains) == 1 and any(act[0] == "Request" for act in acts)
            text = " ".join(message["content"].split())
            turns.append((message["role"], text, named.get(domains.pop()) if asks else None))
        yield turns


def _csrl(folder: Path) -> Iterator[list[_Turn]]:
    """A turn is about the one core argument that its verbs have in earlier turns."""
    lines = (folder / "model_data/duconv.dev.data").read_text("utf-8").splitlines()
    for _, group in groupby((line.split("|||") for line in lines if line), lambda row: row[0]):
        arguments: dict[int, set[str]] = {}
        for _, _, joined, distances, roles in group:
            tokens = joined.split()
            earlier = (
                (role[2:] if int(distance) and token not in ("agent", "human") else "", token)
                for token, distance, role in zip(
                    tokens, distances.split(), roles.split(), strict=True
                )
            )
            arguments.setdefault(int(distances.split()[0]) - 1, set()).update(
                "".join(token for _, token in run)
                for role, run in groupby(earlier, lambda pair: pair[0])
                if role in ("ARG0", "ARG1")
            )
        parts = re.split(r" (agent|human)(?= )", joined.removeprefix("agent"))[1:]
        names = (arguments.get(number, set()) for number in range(len(parts)))
        yield [
            (speaker, unsegment(text), min(found) if len(found) == 1 else None)
            for speaker, text, found in zip(parts[::2], parts[1::2], names, strict=False)
        ]


def public_referents(public: Path) -> Iterator[Conversation]:
    for name, read in (("kdconv", _kdconv), ("crosswoz", _crosswoz), ("csrl", _csrl)):
        yield from _conversations(read(public / name))
