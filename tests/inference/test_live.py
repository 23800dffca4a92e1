import pytest
from support import CHAT

from spacy_dpr import InputError, LiveChat, make_doc
from spacy_dpr.pipeline.loading import load_pipeline

pytestmark = pytest.mark.usefixtures("stand_in")

LINES = [line.split("\t") for line in CHAT.split("\n")]
ODD = [
    ("C", ""),
    (None, "  走吧\n快点 "),
    ("C", "想去看电影，" * 70),
    ("A", "沒時間了，一起走吧"),
    ("B", "？"),
]


def test_equals_the_batch_result_with_a_bounded_history(stand_in):
    messages = [
        {"speaker": who, "text": text}
        for who, text in [("A", "走吧"), *ODD[::-1], *LINES * 5, *ODD, *LINES * 8]
    ]
    batch = load_pipeline("fast", lookahead=0)
    doc = batch(make_doc(batch, messages))
    chat = LiveChat(stand_in)
    results = [chat.add(message) for message in messages]
    assert "\n".join(result.restored_text for result in results) == doc._.restored_text
    live, whole = [each for result in results for each in result.pronouns], doc._.dropped_pronouns
    assert [(each.utterance, each.label, each.speaker) for each in live] == [
        (each.utterance, each.label, each.speaker) for each in whole
    ]
    assert [each.score for each in live] == pytest.approx([each.score for each in whole], abs=1e-4)
    assert sum(len(message["text"]) for message in chat._recent) < 300


def test_takes_text_and_a_bad_message_changes_nothing():
    chat = LiveChat()
    with pytest.raises(InputError, match="message 0"):
        chat.add({"speaker": "A"})
    result = chat.add(" 到哪儿了？", speaker="A")
    assert result.restored_text == " 你到哪儿了？"
    assert [(each.offset, each.utterance, each.speaker) for each in result.pronouns] == [
        (1, 0, "A")
    ]
