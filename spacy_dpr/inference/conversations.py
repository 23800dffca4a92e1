"""From utterances to marks: the route that the commands and Ray share."""

from collections.abc import Iterable, Iterator, Sequence

from spacy.language import Language

from ..pipeline.docs import make_doc
from ..pipeline.extensions import AnnotatedTurn, annotated_turns
from ..text.chinese import has_chinese
from ..text.conversation import Conversation, Utterance, flatten

#: Conversations that are annotated together, and each one's result.
Group = Sequence[Sequence[Utterance]]
Annotated = list[list[AnnotatedTurn]]


def _as_written(turn: AnnotatedTurn, text: str) -> AnnotatedTurn:
    """Count offsets in the untrimmed text. Text with no Chinese gets no marks."""
    indent = len(text) - len(text.lstrip())
    marks = turn.marks if has_chinese(text) else ()
    shifted = tuple(mark._replace(offset=mark.offset + indent) for mark in marks)
    return turn._replace(text=text, marks=shifted)


def annotate_group(nlp: Language, group: Group) -> Annotated:
    """Return a turn for each utterance that is not blank, with that utterance's own text."""
    docs = (
        make_doc(nlp, ({"text": each.text, "speaker": each.speaker} for each in utterances))
        for utterances in group
    )
    annotated = map(annotated_turns, nlp.pipe(docs, batch_size=max(len(group), 1)))
    return [
        [_as_written(each, utterances[each.turn.number].text) for each in turns]
        for utterances, turns in zip(group, annotated, strict=True)
    ]


def predict(nlp: Language, conversations: Iterable[Conversation]) -> Iterator[Conversation]:
    """Yield each conversation with predicted marks in place of its own."""
    for doc in nlp.pipe(flatten(conversation)[0] for conversation in conversations):
        turns = annotated_turns(doc)
        yield Conversation(
            tuple(Utterance(each.text, each.turn.speaker, each.marks) for each in turns)
        )
