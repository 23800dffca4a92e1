"""In these samples § stands where an utterance starts, and ¶ where it ends."""

import pytest
from reading_support import check, summary


def ass(*events):
    """Take (style, text) pairs, or those with a start, an actor and an effect."""
    lines = ["[Events]\n"]
    for number, (style, text, *more) in enumerate(events):
        start, actor, effect = more or (2 * number, "", "")
        times = f"0:00:{start:02}.00,0:00:{start + 1:02}.00"
        lines.append(f"Dialogue: 0,{times},{style},{actor},0,0,0,{effect},{text}\n")
    return "".join(lines)


def srt(*cues, gap=1):
    times = (f"00:00:{2 * n:02},000 --> 00:00:{2 * n + 2 - gap:02},000" for n in range(len(cues)))
    return "".join(f"1\n{time}\n{cue}\n\n" for time, cue in zip(times, cues, strict=True))


@pytest.mark.parametrize(
    "style",
    [
        "OP-CN",
        "opchs",
        "EDcn",
        "ED2_TC",
        "IN_CN",
        "InsertSong",
        "片頭曲",
        "OnScreen",
        "EPTitle",
        "Sign2",
        "TS",
        "註釋",
        "螢幕字",
        "JP",
        "日文",
        "Dial_JP2",
    ],
)
def test_a_style_that_is_no_speech_can_be_chosen(tmp_path, style):
    check(tmp_path, "a.ass", ass((style, "想回家"), ("Default", "§到了吗¶")))
    check(tmp_path, "a.ass", ass((style, "§想回家¶"), ("Default", "到了吗")), styles=(style,))


@pytest.mark.parametrize(
    "style",
    [
        "*Default",
        "Dial_CH",
        "Text-CN",
        "SubTitle",
        "Off-screen",
        "OS",
        "Edward",
        "In-Mind",
        "Ninja",
        "Shop",
        "画外音",
        "旁白",
        "中日",
    ],
)
def test_a_style_of_speech_is_read(tmp_path, style):
    check(tmp_path, "a.ass", ass((style, r"{\an8\pos(1,2)\frz0}§想回家¶")))


@pytest.mark.parametrize(
    "event",
    [
        (r"{\pos(3,3)\frz350}吃完放回",),
        (r"{\move(1,1,2,2)}想",),
        (r"{\kf20}想回家",),
        (r"{\p1}m 0 0 l 1 1",),
        ("翻譯：想吃火鍋 校對：沒睡醒",),
        ("翻译 想吃火锅 校对 没睡醒",),
        ("※过年要吃年糕",),
        ("第三话 不想回家",),
        ("注：想了解的看这里",),
        ("本字幕由想吃火锅制作",),
        ("已经搬走了", 0, "屏幕字", ""),
        ("想了解请看", 0, "", "Banner;5"),
    ],
)
def test_signs_and_effects_in_the_default_style(tmp_path, event):
    check(tmp_path, "a.ass", ass(("Default", *event)))


def test_typeset_text_is_a_sign_unless_its_style_is_mostly_so(tmp_path):
    tags = r"{\pos(320,50)\fs40\c&H0000FF&}"
    check(tmp_path, "a.ass", ass(("D", f"{tags}禁止入内"), ("D", r"{\pos(640,600)}§别跑¶")))
    check(tmp_path, "a.ass", ass(("D", f"{tags}§到了吗¶"), ("D", f"{tags}§别跑¶")))


def test_kanji_follow_the_kana_in_their_place_on_the_screen(tmp_path):
    pairs = [("§到哪儿了¶", "今どこ"), ("§想回家¶", "了解"), ("§忘了¶", "忘れた")]
    check(tmp_path, "a.srt", srt(*map("\n".join, pairs)))
    events = [("D", text, 2 * n, "", "") for n, pair in enumerate(pairs) for text in pair]
    check(tmp_path, "a.ass", ass(*events))


def test_one_japanese_line_leaves_its_style_chinese(tmp_path):
    check(tmp_path, "a.ass", ass(("D", "§想回家¶"), ("D", "ただいま"), ("D", "§不知道¶")))


@pytest.mark.parametrize(
    "cue",
    [
        "§我真的很\n<i>想回家¶</i>",
        "§到了吗？¶\n§还没¶",
        "- §吃了吗¶  - §还没¶",
        "-§才 -5 度¶",
        "§想问的是：\n去不去¶",
        "§到哪儿了¶\n§到哪兒了¶",
        "- [叹气] §到哪儿了¶\n- 小明：§刚下地铁¶",
        "（看了一眼\n想了想）§走吧¶（笑）",
        "♪ 想回到\n那个夏天 ♪\n§到了吗¶",
        "♪\n想回家\n♪",
        "§到了吗¶\n*叹了口气*",
        "<v 小明>§到了吗¶</v> <v 小红>§还没到¶</v>",
        "&gt;&gt; §到了吗¶\n&gt;&gt; §到了¶",
    ],
)
def test_the_utterances_of_a_cue(tmp_path, cue):
    check(tmp_path, "a.srt", srt(cue))


def test_copies_are_read_once(tmp_path):
    layers = [
        ("D", r"§我真的很\N想回家¶", 0, "", ""),
        ("D", "§走吧¶", 2, "", ""),
        ("Glow", r"§我真的\N很想回家¶", 0, "", ""),
    ]
    assert summary(check(tmp_path, "a.ass", ass(*layers))) == "我真的很想回家 走吧"
    growing = srt("§昨天", "§昨天碰见", "§昨天碰见小满了¶", gap=0)
    assert summary(check(tmp_path, "a.srt", growing)) == "昨天碰见小满了"
    rolling = srt("§到了¶", "§到了¶\n§走吧¶", "§走吧¶\n§快点¶")
    assert summary(check(tmp_path, "a.srt", rolling)) == "到了 走吧 快点"


def test_words_that_are_said_again_are_no_copies(tmp_path):
    again = srt("§到了¶", "§到了¶", "§我觉得\n该走了¶", "§我觉得\n不该走¶")
    assert summary(check(tmp_path, "a.srt", again)) == "到了 到了 我觉得该走了 我觉得不该走"
