"""From utterances to marks: the route that the commands and Ray share."""

from collections.abc import Iterable, Iterator, Sequence

from spacy.language import Language
from spacy.util import minibatch

from ..pipeline.docs import make_doc
from ..pipeline.extensions import AnnotatedTurn, annotated_turns
from ..text.conversation import Conversation, Utterance

#: Conversations that are annotated together, and each one's result.
Group = Sequence[Sequence[Utterance]]
Annotated = list[list[AnnotatedTurn]]
_GROUP_SIZE = 128


def _as_written(turn: AnnotatedTurn, text: str) -> AnnotatedTurn:
    """Count offsets in the untrimmed text."""
    indent = len(text) - len(text.lstrip())
    reported, unsure = (
        tuple(mark._replace(offset=mark.offset + indent) for mark in marks)
        for marks in (turn.marks, turn.unsure)
    )
    return turn._replace(text=text, marks=reported, unsure=unsure)


def annotate_group(nlp: Language, group: Group) -> Annotated:
    """Return a turn for each utterance that is not blank, with that utterance's own text."""
    docs = (
        make_doc(
            nlp,
            ({"text": utterance.text, "speaker": utterance.speaker} for utterance in utterances),
        )
        for utterances in group
    )
    annotated = map(annotated_turns, nlp.pipe(docs, batch_size=max(len(group), 1)))
    return [
        [_as_written(annotated, utterances[annotated.turn.number].text) for annotated in turns]
        for utterances, turns in zip(group, annotated, strict=True)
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
