import copy
from dataclasses import dataclass
from typing import NamedTuple

import pytest
from pydantic import BaseModel

from spacy_dpr import InputError, LiveChat, make_doc, restore_messages

SAID, RESTORED = ("到哪儿了？", "刚下地铁"), ("你到哪儿了？", "我刚下地铁")


class LangChainMessage(BaseModel):
    type: str
    content: str | list
    name: str | None = None
    id: int = 7


@dataclass(frozen=True, slots=True)
class ClientMessage:
    role: str
    content: object


@dataclass
class TextBlock:
    text: str
    type: str = "text"


class Pair(NamedTuple):
    role: str
    content: str


SHAPES = {
    "dict": lambda role, text: {"role": role, "content": text, "id": 1},
    "tuple": lambda role, text: (role, text),
    "named tuple": Pair,
    "langchain": lambda role, text: LangChainMessage(
        type={"user": "human", "assistant": "ai"}.get(role, role), content=text
    ),
    "frozen object": ClientMessage,
    "blocks": lambda role, text: ClientMessage(role, [TextBlock(text)]),
    "parts": lambda role, text: {
        "role": role,
        "content": [{"type": "image_url", "image_url": "a.png"}, {"type": "text", "text": text}],
    },
}


def conversation(shape, texts):
    return [shape("system", SAID[0]), shape("user", texts[0]), shape("assistant", texts[1])]


@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
def test_a_list_comes_back_in_its_own_shape(stand_in, shape):
    messages = conversation(shape, SAID)
    before = copy.deepcopy(messages)
    restored = restore_messages(stand_in, messages)
    assert restored == conversation(shape, RESTORED)
    assert list(map(type, restored)) == list(map(type, messages))
    assert messages == before


@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
def test_every_shape_keeps_its_speakers(stand_in, shape):
    messages, chat = conversation(shape, SAID), LiveChat(stand_in)
    batch = stand_in(make_doc(stand_in, messages))._.dropped_pronouns
    live = [record for message in messages for record in chat.add(message).pronouns]
    for records in (batch, live):
        assert [record.speaker for record in records] in (["user", "assistant"], ["human", "ai"])


def test_a_record_and_a_message_with_no_text(stand_in):
    def record(texts):
        call = ClientMessage("assistant", None)
        return {"model": "x", "messages": [*conversation(SHAPES["dict"], texts), call]}

    assert restore_messages(stand_in, record(SAID)) == record(RESTORED)
    listed = record(SAID)["messages"]
    assert restore_messages(stand_in, iter(listed)) == record(RESTORED)["messages"]


def test_each_part_gets_its_own_pronoun(stand_in):
    parts = [{"type": "text", "text": text} for text in ("嗯", "  到哪儿了？")]
    (restored,) = restore_messages(stand_in, [{"role": "user", "content": parts}])
    assert [part["text"] for part in restored["content"]] == ["嗯", "  你到哪儿了？"]


def test_a_given_speaker_is_kept(stand_in):
    assert LiveChat(stand_in).add({"text": SAID[0]}, speaker="A").pronouns[0].speaker == "A"


@pytest.mark.parametrize("message", ["好\ud83d", {"speaker": "\udc00", "text": "好"}])
def test_half_a_surrogate_pair_is_refused(stand_in, message):
    for read in (make_doc, restore_messages, lambda nlp, it: LiveChat(nlp).add(it[0])):
        with pytest.raises(InputError, match="message 0: holds half a surrogate pair"):
            read(stand_in, [message])


def test_a_list_that_holds_itself_is_refused(stand_in):
    messages = []
    messages.append(messages)
    with pytest.raises(InputError, match="nested"):
        restore_messages(stand_in, messages)
