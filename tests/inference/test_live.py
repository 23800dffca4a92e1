import zlib
from statistics import median

import pytest
from support import CHAT, ROOT, TINY, fit, marked_examples, new_pipeline, scores
from thinc.api import Adam

from spacy_dpr import InputError, LiveChat, make_doc
from spacy_dpr.nn.onnx.fast import CachedSession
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
    assert len(chat.to_bytes()) < 2000


def test_takes_text_and_a_bad_message_changes_nothing():
    chat = LiveChat()
    with pytest.raises(InputError, match="message 0"):
        chat.add({"speaker": "A"})
    result = chat.add(" 到哪儿了？", speaker="A")
    assert result.restored_text == " 你到哪儿了？"
    assert [(each.offset, each.utterance, each.speaker) for each in result.pronouns] == [
        (1, 0, "A")
    ]


def test_a_chat_goes_on_from_its_bytes(stand_in):
    chat, saved = LiveChat(stand_in), LiveChat(stand_in).to_bytes()
    for who, text in [*LINES * 3, *ODD, *LINES * 2]:
        fresh = LiveChat(stand_in).from_bytes(saved)
        expected, result = chat.add(text, who), fresh.add(text, who)
        assert result.restoration == expected.restoration
        for ours, theirs in zip(result.pronouns, expected.pronouns, strict=True):
            assert (ours.utterance, ours.score) == (
                theirs.utterance,
                pytest.approx(theirs.score, abs=1e-4),
            )
        saved = fresh.to_bytes()
        assert saved == chat.to_bytes()


def test_a_chat_saved_in_format_1_goes_on():
    chat = LiveChat().from_bytes((ROOT / "tests/data/chat-format-1.bin").read_bytes())
    assert [(it.utterance, it.label) for it in chat.add("刚下地铁", "B").pronouns] == [(1, "我")]


def test_damaged_or_newer_bytes_are_refused_and_change_nothing():
    chat = LiveChat()
    chat.add(*LINES[0][::-1])
    saved = chat.to_bytes()
    for data in (b"", saved[:-3], "text", zlib.compress(b"[]")):
        with pytest.raises(InputError, match="not a saved LiveChat"):
            chat.from_bytes(data)
    with pytest.raises(InputError, match="upgrade"):
        chat.from_bytes(zlib.compress(b'{"format": 99}'))
    assert chat.to_bytes() == saved


def test_a_huge_message_is_not_kept():
    chat = LiveChat()
    chat.add("".join(f"第{number}天想去看电影，" for number in range(2000)), "A")
    assert len(zlib.decompress(chat.to_bytes())) < 3000


def test_most_messages_are_read_alone(monkeypatch):
    read, encode = [], CachedSession.encode

    def counting(session, rows, past):
        read.append(rows.codes.shape[1] - (past[1].shape[1] if past else 0))
        return encode(session, rows, past)

    monkeypatch.setattr(CachedSession, "encode", counting)
    chat = LiveChat()
    for who, text in LINES * 6:
        chat.add(text, who)
    assert median(read) <= max(len(text) + 1 for _, text in LINES)


@pytest.mark.parametrize("chains", ["both", "horizontal", "none"])
@pytest.mark.parametrize("threshold", [0.01, None])
def test_scores_equal_the_batch_for_every_graph(chains, threshold):
    nlp = new_pipeline(TINY | {"depth": 2}, chains=chains)
    fit(nlp, marked_examples(nlp), steps=15, rate=0.03)
    component = nlp.get_pipe("dropped_pronouns")
    component.threshold, component.lookahead = threshold, 0
    lines = [*LINES, ("A", "我到了，你呢"), ("B", "嗯"), ("B", "哈哈，走吧"), *ODD] * 2
    chat = LiveChat(nlp)
    live = [record for who, text in lines for record in chat.add(text, who).pronouns]
    batch = nlp(make_doc(nlp, [{"speaker": who, "text": text} for who, text in lines]))
    assert [record.score for record in live] == pytest.approx(scores(batch), abs=1e-4)
    assert live or threshold is None


def test_a_chat_follows_an_update_of_its_weights(stand_in):
    chat = LiveChat(stand_in)
    chat.add("到哪儿了？", "A")
    stand_in.update(marked_examples(stand_in), sgd=Adam(0.02))
    stand_in.get_pipe("dropped_pronouns").threshold = 0.01
    fresh = LiveChat(stand_in).from_bytes(chat.to_bytes())
    assert chat.add("刚下地铁", "B").pronouns == fresh.add("刚下地铁", "B").pronouns != []
