"""Files, `make_doc`, `LiveChat` and Ray's records read the same messages."""

import json

import pytest

from spacy_dpr import InputError, LiveChat, make_doc
from spacy_dpr.cli import main
from spacy_dpr.distributed.records import annotate_records
from spacy_dpr.pipeline.loading import load_pipeline

pytestmark = pytest.mark.usefixtures("stand_in")

MESSAGES = [
    {"role": "system", "content": "不知道就说"},
    {"from": "human", "value": "到哪儿了？"},
    {"role": "assistant", "tool_calls": [{"function": {"arguments": "想查"}}]},
    {"type": "function_call_output", "output": "查到了"},
    {"role": "tool", "content": "已经出站了"},
    {"sender": {"name": "小满"}, "content": {"text": "刚 下 地铁 了"}},
    {"from": "小满", "text": ["看", {"type": "code", "text": "想要"}, "了吗"]},
    "走吧",
]


def test_every_route_gives_the_same_text(tmp_path, capsys):
    nlp = load_pipeline("fast", threshold=0, lookahead=0)
    doc = nlp(make_doc(nlp, MESSAGES))
    lines = doc._.restored_text.split("\n")
    assert {pronoun.utterance for pronoun in doc._.dropped_pronouns} == {1, 5, 6, 7}
    assert "看想要" in lines[6]
    chat = LiveChat(nlp)
    assert [chat.add(message).restored_text for message in MESSAGES] == lines
    (record,), summary = annotate_records(nlp, ["a"], [MESSAGES])
    assert (record["restored_text"], summary.read) == (lines, 4)

    (tmp_path / "a.json").write_text(json.dumps(MESSAGES))
    options = ["--to", "jsonl", "--threshold", "0", "--lookahead", "0"]
    assert main(["annotate", str(tmp_path / "a.json"), *options]) == 0
    records = map(json.loads, capsys.readouterr().out.splitlines())
    assert [record["restored_text"] for record in records] == [lines[1], *lines[5:]]


def test_a_speaker_called_system_is_a_person():
    nlp = load_pipeline("fast", threshold=0)
    assert nlp(make_doc(nlp, [{"speaker": "system", "text": "到哪儿了？"}]))._.dropped_pronouns
    assert LiveChat(nlp).add("到哪儿了？", speaker="tool").pronouns


def test_a_record_that_holds_messages(stand_in):
    record = {"instruction": "带伞了吗", "output": "忘了", "history": [["到了吗", "到了"]]}
    for messages in (record, [record]):
        assert make_doc(stand_in, messages).text == "到了吗\n到了\n带伞了吗\n忘了"
    with pytest.raises(InputError, match="message 0: holds 4 messages"):
        LiveChat(stand_in).add(record)
    with pytest.raises(InputError, match="expected a list of messages, got str"):
        make_doc(stand_in, "到了吗")


@pytest.mark.parametrize(
    "extra",
    [
        {"replies": [{"text": "快了"}]},
        {"history": [["在吗", "在"]]},
        {"input": "在吗", "output": "在"},
        {"thread": {"messages": [{"text": "快了"}]}},
    ],
)
def test_a_callers_plain_message_is_one_utterance_whatever_else_it_holds(stand_in, extra):
    assert make_doc(stand_in, [{"text": "到了吗"} | extra, {"text": "没"}]).text == "到了吗\n没"
