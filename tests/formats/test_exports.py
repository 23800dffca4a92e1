"""In these samples § stands where an utterance starts, and ¶ where it ends."""

import pytest
from reading_support import check, read, summary

from spacy_dpr import InputError

TEXTS = {
    "WhatsApp on an iPhone": (
        "\u200e[2024/3/5 下午6:00:01] 周末群: \u200e訊息和通話均受端對端加密保護。\n"
        "[2024/3/5 下午6:01:00] 想吃火鍋: §到哪兒了？¶\n§還沒到嗎¶\n"
        "[2024/3/5 下午6:02:00] ~\u202f小滿: §忘了¶ \u200e<此訊息已編輯>\n"
        "[2024/3/5 下午6:02:00] +86 138 0000: 你已刪除此訊息\n",
        "想吃火鍋 小滿",
    ),
    "WhatsApp, mostly notices": (
        "3/5/24, 6:00 PM - 想吃火锅 创建了群组“周末: 去哪”\n3/5/24, 6:00 PM - 你添加了小满\n"
        "3/5/24, 6:00 PM - 小满退出了\n3/5/24, 6:01\u202fPM - 小满: §提醒：带伞¶\n",
        "小满",
    ),
    "LINE": (
        "[LINE] 與小滿的聊天記錄\n\n2024/03/05（二）\n"
        '下午06:00\t想吃火鍋\t"§到哪兒了？¶\n§還沒到嗎¶"\n'
        "下午06:01\t小滿\t☎ 通話時間0:31\n下午06:02\t小滿已加入群組。\n\n2024/03/06（三）\n",
        "想吃火鍋",
    ),
    "LINE on a desktop": ("2024.03.05 星期二\n18:00 小滿 §到了¶\n18:01 小滿 貼圖\n", "小滿"),
    "QQ, name first": ("想吃火锅 2024/3/5 18:00:11\n§到哪儿了？¶\n", "想吃火锅"),
    "WeChat": ("想吃火锅:\n§到哪儿了¶\n\n没睡醒:\n§刚下地铁¶\n", "想吃火锅 没睡醒"),
    "a meeting": ("想吃火锅 00:01\n§到哪儿了¶\n\n没睡醒 00:05\n§刚下地铁¶\n", "想吃火锅 没睡醒"),
    "a log": ("2024-03-05 18:00:11 §到哪儿了¶\n2024-03-05 18:00:12 §刚下地铁¶\n", ""),
    "a time in speech": ("§明天 18:00¶\n§8:30 到¶\n", ""),
    "李想 once": ("李想：§到哪儿了？¶\n小明：§刚下地铁¶\n", "李想 小明"),
    "speech that is like a notice": (
        "1/5/23, 8:03 p. m. - System: §照片¶\n1/5/23, 8:04 p. m. - 想飞: §昨天也加入了群聊¶\n"
        "1/5/23, 8:05 p. m. - 想飞: §想看<三体>¶\n1/5/23, 8:05 p. m. - 想飞: §<想你了>¶\n"
        "1/5/23, 8:06 p. m. - 想飞更改了群组描述：记得带伞\n"
        "1/5/23, 8:07 p. m. - 想飞: 想飞撤回了一条消息\n"
        "1/5/23, 8:08 p. m. - 想飞: <省略影音内容>\n",
        "System 想飞",
    ),
    "a photo's caption": ("[1/5/2023 下午8:03:03] 阿芳: §還沒¶ \u200e圖片已略去\n", "阿芳"),
    "people called by roles": ("system\t§到了吗¶\ntool\t§还没¶\n", "system tool"),
    "roles": ("System: 要简短\nUser: §到了吗¶\nAssistant: §到了¶\n", "User Assistant"),
    "a code block": ("A\t§试试¶\n```py\n想要\n\n```\n§~~~¶\n§到了¶\n", "A"),
}


@pytest.mark.parametrize("kind", TEXTS)
def test_text_exports(tmp_path, kind):
    source, speakers = TEXTS[kind]
    said = [piece.utterance for piece in check(tmp_path, "a.txt", source) if piece.utterance]
    assert {utterance.speaker for utterance in said} - {None} == set(speakers.split())


LOGS = [
    '{"system": [{"type": "text", "text": "要简短"}], "tools": [{"text": "查天气"}], "messages": ['
    '{"role": "assistant", "content": [{"type": "thinking", "thinking": "想了想"},'
    ' {"type": "text", "text": "§查一下¶"}, {"type": "tool_use", "input": {"text": "想查"}}]},'
    ' {"role": "user", "content": [{"type": "tool_result", "content": [{"text": "查到了"}]}]}]}',
    '{"request": {"messages": [{"role": "user", "content": "§到了吗¶"}]}, "response": {"choices":'
    ' [{"message": {"role": "assistant", "content": "§到了¶", "reasoning_content": "想了想"}}]}}',
    '{"model": "m", "instructions": "要简短", "input": "§到了吗¶", "output": [{"type": "reasoning",'
    ' "summary": [{"text": "想了想"}]}, {"role": "assistant", "content": [{"text": "§到了¶"}]}]}',
    '{"systemInstruction": {"parts": [{"text": "要简短"}]}, "contents": [{"role": "model",'
    ' "parts": [{"text": "想了想", "thought": true}, {"text": "§到了¶"}]}]}',
    '{"mapping": {"a": {"message": {"author": {"role": "user"}, "content": {"parts": ["§到了¶"]}}},'
    ' "b": {"message": {"author": {"role": "assistant"}, "recipient": "python",'
    ' "content": {"text": "想查"}}}}}',
    '{"code": 0, "msg": "请求成功了", "error": {"message": "找不到了"}}',
    '{"choices": [{"delta": {"content": "到"}}]}',
    '{"output": "§到了¶", "history": [["§走吧¶", "§好¶"]], "instruction": "§到了吗¶",'
    ' "system": "简短"}',
    '{"from": "A", "text": ["§看", {"type": "code", "text": "想要"}, "了吗¶"], "text_entities":'
    ' [{"text": "§看"}, {"text": "想要"}, {"text": "了吗¶"}],'
    ' "poll": {"answers": [{"text": "想去"}]}}',
    '{"subtype": "channel_join", "user": "U", "text": "加入了"}',
    '{"replies": [{"text": "§到了¶"}], "text": "§到了吗¶", "tags": ["想看了", "看过了"]}',
    '{"text": " §到了吗¶ §到了¶", "segments": [{"text": " §到了吗¶", "words": [{"text": "到"}]},'
    ' {"text": " §到了¶"}]}',
    '{"role": "assistant", "content": "§查到了¶", "chunks": [{"text": "想退票请看"}]}',
    '{"2024-1-11": [{"text": "§到了吗¶"}], "2024-11-1": [{"text": "§到了¶"}]}',
    '{"users": [{"name": "想吃火锅", "messages": ["§到了吗¶"]}]}',
    '{"type": "phone_call", "transcript": [{"speaker": "A", "text": "§到了吗¶"}]}',
    '{"role": "user", "content": [{"type": "tool_result", "content": [{"text": "查到了"}]},'
    ' {"type": "text", "text": "§到了¶"}]}',
    '{"user": "§到了吗¶", "assistant": "§到了¶"}',
    '[{"speaker": "system", "text": "§到了吗¶"}, {"author": {"name": "tool"}, "content": "§到了¶"},'
    ' {"from": "System", "from_id": "user1", "text": "§走吧¶"}, '
    '{"from": "system", "value": "简短"}, {"sender": "系统", "text": "加入了"}]',
    '{"messages": [{"type": "system", "data": {"content": "简短"}},'
    ' {"type": "human", "data": {"content": "§到了吗¶"}}]}',
    '{"user": "U", "text": "§看了 <@U2> *好吗*¶", "blocks": [{"elements": [{"text": "§看了 "},'
    ' {"user_id": "U2"}, {"text": "好吗"}]}]}',
    '{"type": "ThreadCreated", "author": {"name": "A"}, "content": "想聊的"}',
    '{"text": "§到了吗¶", "history": ["§走吧¶"], "translations": [{"text": "到了嗎"}]}',
]


@pytest.mark.parametrize("line", LOGS, ids=range(len(LOGS)))
def test_api_logs_and_json_exports(tmp_path, line):
    check(tmp_path, "a.jsonl", f'{{"text": "§好¶"}}\n{line}\n')


def test_a_name_in_line_may_have_two_words(tmp_path):
    source = "2023.05.01 星期一\n20:03 Amy Li §到了¶\n20:04 Amy Li 图片\n"
    assert summary(check(tmp_path, "a.txt", source)) == "Amy Li:到了"


def test_a_time_is_no_speaker(tmp_path):
    source = (
        '{"body": [{"from": 0, "to": 2, "content": "到了吗"}, {"from": 2.5, "content": "到了"}]}'
    )
    assert summary(read(tmp_path, "a.json", source)) == "到了吗 到了"


def test_json_keys_may_be_named(tmp_path):
    source = '[{"who": {"n": "A"}, "said": "§到了吗¶", "text": "想去"}]'
    pieces = check(tmp_path, "a.json", source, text_column="said", speaker_column="who.n")
    assert summary(pieces) == "A:到了吗"
    with pytest.raises(InputError, match="no message has the key 'by'"):
        check(tmp_path, "a.json", source, speaker_column="by")


def test_tsv_cells_are_quoted_unless_they_would_swallow_rows(tmp_path):
    source = (
        'speaker\ttext\tn\nA\t"§到了\n还没¶"\t1\nB\t§"走吧¶\t2\nC\t§27"¶\t3\nsystem\t§简短¶\t4\n'
    )
    check(tmp_path, "a.tsv", source)
