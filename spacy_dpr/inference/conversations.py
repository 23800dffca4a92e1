"""From utterances to marks: the route that the commands and Ray share."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from spacy.language import Language
from spacy.util import minibatch

from ..pipeline.docs import doc_of
from ..pipeline.extensions import AnnotatedTurn, annotated_turns
from ..text.conversation import Conversation, Referent, Utterance
from ..text.entries import Entry
from ..text.spacing import close_up, spaced_utterances

#: Conversations that are annotated together, and each one's result.
Group = Sequence[Sequence[Utterance]]
Annotated = list[list[AnnotatedTurn]]
_GROUP_SIZE = 128


def _as_read(utterances: Sequence[Utterance]) -> list[tuple[Utterance, Sequence[int]]]:
    """Return each utterance as the model should read it, with each character's own offset.

    The component sees that 到 哪儿 了 is spaced, but 马上 回来 shows it only among its neighbours.
    """
    read: list[tuple[Utterance, Sequence[int]]] = []
    spacing = spaced_utterances([utterance.text for utterance in utterances])
    for utterance, spaced in zip(utterances, spacing, strict=True):
        if spaced:
            text, kept = close_up(utterance.text)
            frozen = tuple(
                (bisect_left(kept, a), bisect_left(kept, b)) for a, b in utterance.frozen
            )
            read.append((replace(utterance, text=text, frozen=frozen), kept))
        else:
            read.append((utterance, range(len(utterance.text) + 1)))
    return read


def _as_written(
    turn: AnnotatedTurn, text: str, read: Utterance, kept: Sequence[int]
) -> AnnotatedTurn:
    """Count offsets in the untrimmed text, with its spaces."""
    indent = len(read.text) - len(read.text.lstrip())

    def moved(at: int) -> int:
        return kept[at] if read.text[at : at + 1].strip() else kept[at - 1] + 1

    reported, unsure = (
        tuple(mark._replace(offset=moved(mark.offset + indent)) for mark in marks)
        for marks in (turn.marks, turn.unsure)
    )

    def placed(referent: Referent) -> Referent:
        start = moved(referent.offset + indent)
        end = kept[referent.offset + indent + referent.length - 1] + 1 if referent.length else start
        return referent._replace(offset=start, length=end - start)

    referents = tuple(map(placed, turn.referents))
    return turn._replace(text=text, marks=reported, unsure=unsure, referents=referents)


def annotate_group(nlp: Language, group: Group) -> Annotated:
    """Return a turn for each utterance that is not blank, with that utterance's own text."""
    readings = list(map(_as_read, group))
    docs = (doc_of(nlp, (Entry(utterance) for utterance, _ in read)) for read in readings)
    annotated = map(annotated_turns, nlp.pipe(docs, batch_size=max(len(group), 1)))
    return [
        [
            _as_written(result, utterances[result.turn.number].text, *read[result.turn.number])
            for result in turns
        ]
        for utterances, read, turns in zip(group, readings, annotated, strict=True)
    ]


def predict(nlp: Language, conversations: Iterable[Conversation]) -> Iterator[Conversation]:
    """Yield each conversation with predicted marks in place of its own."""
    for group in minibatch(conversations, _GROUP_SIZE):
        for turns in annotate_group(nlp, [conversation.utterances for conversation in group]):
            yield Conversation(
                tuple(
                    Utterance(annotated.text, annotated.turn.speaker, annotated.marks)
                    for annotated in turns
                )
            )
