"""In these samples § stands where an utterance starts, and ¶ where it ends."""

import pytest
from reading_support import read, restored, summary

from spacy_dpr import InputError
from spacy_dpr.formats import json_messages
from spacy_dpr.formats.textfile import LONGEST_LINE, open_text

SRT = """1
00:00:01,000 --> 00:00:02,000
{\\an8}<i>§到了吗¶</i>
Are you there?

2
00:00:03,000 --> 00:00:04,000 X1:1
- §还<b>没¶</b>

3
00:01:00,000 --> 00:01:02,000
§走吧¶
"""
VTT = """WEBVTT 标题

NOTE 不要改

STYLE
::cue { color: red }

开场
00:01.000 --> 00:02.000 line:0
<v 小明>§到了&amp;吗¶</v>

00:00:03.000 --> 00:00:04.000
§还没¶
"""
ASS = """[Script Info]
; 注释
ScriptType: v4.00+

[V4+ Styles]
Format: Name, Fontname
Style: Default,黑体

[Events]
Format: Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text
Comment: 0,0:00:00.00,0:00:01.00,Default,,0,0,0,,不要改
Dialogue: 0,0:00:01.00,0:00:02.00,Default,小明,0,0,0,,{\\fn黑体}§好,到了¶\\N{\\fs9}Here
Dialogue: 0,0:00:30.00,0:00:31.00,Default,,0,0,0,,§走吧¶
"""
SAMPLES = {
    "a.txt": ("A\t§到了吗¶\n\n§还没¶\n[doc]\n§走吧¶\t", "A:到了吗 还没 | 走吧"),
    "silent.txt": ("小明\t§到了吗¶\n小红\t\n", "小明:到了吗"),
    "array.jsonl": ('[\n{"text": "§到了¶"}\n]', "到了"),
    "chat.txt": (
        "小明：§到了吗¶\n[12:30] Li Lei: §8:30到¶\n小明：§“好”¶",
        "小明:到了吗 Li Lei:8:30到 小明:“好”",
    ),
    "story.txt": (
        "§他皱眉：“走吧”¶\n§老王说：不走¶\n§邻居：“好”¶",
        "他皱眉：“走吧” 老王说：不走 邻居：“好”",
    ),
    "a.srt": (SRT, "到了吗 还没 | 走吧"),
    "srt.txt": (SRT, "到了吗 还没 | 走吧"),
    "a.vtt": (VTT, "小明:到了&吗 还没"),
    "a.ass": (ASS, "小明:好,到了 | 走吧"),
    "a.json": (
        '{"title": "不改", "n": 1.50, "messages": [\n'
        ' {"role": "user", "content": "§到\\"了\\ud83d\\ude00¶"},\n'
        ' {"role": "bot", "content": null},\n'
        ' {"role": "bot", "content": [{"type": "image"}, {"text": "§还没¶"}]}]}',
        'user:到"了😀 bot:还没',
    ),
    "lists.json": ('[[{"speaker": 1, "text": "§到了¶"}], [{"text": "§走吧¶"}]]', "1:到了 | 走吧"),
    "a.jsonl": (
        '{"speaker": "A", "text": "§到了¶", "conversation_id": 1}\n\n'
        '{"text": "§嗯¶", "conversation_id": 1}\n'
        '{"text": "§好¶", "conversation_id": 2}\n{"messages": [{"text": "§走吧¶"}]}\n',
        "A:到了 嗯 | 好 | 走吧",
    ),
    "a.csv": (
        'id,Sender,"Message"\n007,"王,五","§到了""吗""¶"\n,,\n8,B,§还没¶,\n',
        '王,五:到了"吗" B:还没',
    ),
    "title.csv": (
        "消息\n导出于 1 月\n\n会话ID;内容;发送人\n1;§好,到了¶;甲\n2;§走吧¶;乙\n",
        "甲:好,到了 | 乙:走吧",
    ),
    "a.tsv": ('speaker\ttext\nA\t§"好"他说¶\n', 'A:"好"他说'),
}


@pytest.mark.parametrize("name", SAMPLES)
@pytest.mark.parametrize(
    ("encoding", "line_end"),
    [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("gb18030", "\n")],
)
def test_insertions_are_the_only_change(tmp_path, name, encoding, line_end):
    source, expected = SAMPLES[name]
    source = source.replace("\n", line_end)
    pieces = read(tmp_path, name, source.replace("§", "").replace("¶", "").encode(encoding))
    assert summary(pieces) == expected
    assert restored(pieces) == source


def test_a_json_file_over_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(json_messages, "LARGEST_FILE", 10)
    with pytest.raises(InputError, match="more than 10 characters; use JSON Lines"):
        read(tmp_path, "a.json", '[{"text": "到了吗"}]')


def test_long_runs_that_were_quadratic_are_read(tmp_path):
    cue = "WEBVTT\n\n00:01.000 --> 00:02.000\n好" + "<v." * 100_000
    assert summary(read(tmp_path, "a.vtt", cue)) == cue.partition("2.000\n")[2]
    table = "text" + ",a" * 20_000 + "\n好" + ',"a\nb"' * 20_000
    assert summary(read(tmp_path, "a.csv", table)) == "好"


def test_escaped_json_stays_escaped(tmp_path):
    pieces = read(tmp_path, "a.json", '[{"text": "\\u8d70\\ud83d"}]')
    restored = "".join(piece.restore([(0, "我")]) for piece in pieces)
    assert restored == '[{"text": "\\u6211\\u8d70\\ud83d"}]'


def test_a_csv_cell_may_hold_lines_and_columns_may_be_named(tmp_path):
    pieces = read(
        tmp_path,
        "a.csv",
        'who,said\nA,"到了\n\n""吗"""\nB,好',
        text_column="said",
        speaker_column="who",
    )
    assert summary(pieces) == 'A:到了\n\n"吗" B:好'


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("陶喆的歌你听过吗", "gb18030"),
        ("吃了吗", "gb18030"),
        ("我們走吧，沒時間了", "big5"),
        ("到了嗎", "big5"),
        ("到了吗\n还没", "utf-16-le"),
        ("到了吗\n还没", "utf-16-be"),
        ("周末有空吗？想约你去爬山\r\n" * 3, "utf-16-le"),
        ("好😀\n走吧\n", "gb18030"),
        ("我們走吧～沒時間了\n這裏要五€\n", "cp950"),
        ("佢哋喺度等我們", "big5hkscs"),
        pytest.param("a\n" * 150_000 + "到了吗", "gb18030", id="late"),
    ],
)
def test_encodings_without_a_mark(tmp_path, text, encoding):
    assert "".join(piece.raw for piece in read(tmp_path, "a.txt", text.encode(encoding))) == text


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_unmarked_utf_16_with_hardly_any_ascii_must_be_named(tmp_path, encoding):
    data = (f"{'周末有空吗？想约你去爬山' * 5}\n" * 3).encode(encoding)
    with pytest.raises(InputError, match="--encoding"):
        read(tmp_path, "a.txt", data)
    assert summary(read(tmp_path, "a.txt", data, encoding)).startswith("周末")


@pytest.mark.parametrize(
    ("lines", "latin"), [(["到哪儿了", "刚下地铁", "好的"], False), (["déjà", "l’été"], True)]
)
def test_utf_8_that_lost_a_byte_is_refused_at_its_line(tmp_path, lines, latin):
    data, path = "\n".join([*lines, ""]).encode(), tmp_path / "a.txt"
    for at in (at for at, byte in enumerate(data) if byte > 127):
        path.write_bytes(data[:at] + data[at + 1 :])
        line = data.count(b"\n", 0, at) + 1
        with pytest.raises(InputError, match=f":{line}: not UTF-8"), open_text(path, latin=latin):
            pass


def test_a_named_encoding_overrides_detection(tmp_path):
    assert summary(read(tmp_path, "a.txt", "鳳梨".encode("big5"), "big5")) == "鳳梨"


BAD = [
    ("a.txt", "你好，到了吗\n还没有".encode() + b"\xff", ":2: not UTF-8"),
    ("a.txt", "Café déjà vu, très bien".encode("cp1252"), ":1: not UTF-8"),
    ("a.txt", b"\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR\x00\x00", ": a binary file"),
    ("a.txt", "好\n" + "a" * (LONGEST_LINE + 1), ":2: the line has more than"),
    ("a.srt", "1\n00:00:01,000 --> soon\n好", ":2: expected a time"),
    ("a.srt", "1\n00:00:01,000 -> 00:00:02,000\n好", ":2: expected a cue's times"),
    ("a.srt", "\n只是文字", ":2: no subtitle cue"),
    ("a.ass", "[Events]\nDialogue: 0,好", ":2: expected 10 fields"),
    ("a.ass", "只是文字", r":1: no \[Events\]"),
    ("a.jsonl", '{"text": "好"}\n{"text": "好"\n', ":2: not valid JSON"),
    ("a.jsonl", '{"id": "好"}\n{"body": "好"}\n', ":1: no message.*--text-column"),
    ("a.txt", "到了吗\n还没\0到呢\n", ":2: holds a NUL"),
    ("a.txt", "到了吗\r还没到呢\r\0".encode("gb18030"), ":3: holds a NUL"),
    ("a.txt", "到了吗\n还没到\n走吧".encode("gb18030")[:-1] + b"\n", ":3: not UTF-8"),
    ("a.txt", "到了吗\n还没到\n走吧".encode("utf-16")[:-1], ":3: not UTF-8"),
    ("a.txt", "到了吗\n\0还没到\n走吧\n".encode("gb18030"), ":2: holds a NUL ch"),
    ("a.txt", "到了吗\n还没到\n".encode("gb18030") + bytes(90), ":3: holds a NUL ch"),
    ("a.csv", "text,n\n到了吗,1\n还没到".encode("gb18030")[:-1] + b",2\n", ":3: not UTF-8, "),
    ("a.xls", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600), ": a workbook.*CSV"),
    ("a.csv", "who,said\nA,消息\nB,好", ":1: no column is headed"),
    ("a.json", '[\n{"text": "好"},\n{"speaker": "A"}]', ":3: message 2 has no"),
    ("a.json", '[\n{"speaker": "A", "text": 5}]', ":2: expected its text as a str"),
    ("a.json", "[" * 100_000, ":1: the JSON is nested"),
    ("a.csv", "a,b\n1,好", ":1: no column is headed"),
    ("a.csv", "speaker,text\nA,好,走", ":2: expected 2 fields"),
    ("a.csv", 'speaker,text\nA,"好\nB,走\n', ":2: a quotation mark"),
]


@pytest.mark.parametrize(("name", "data", "cause"), BAD, ids=[case[2] for case in BAD])
def test_bad_input_names_the_file_and_the_place(tmp_path, name, data, cause):
    with pytest.raises(InputError, match=name + cause):
        read(tmp_path, name, data)
