import numpy as np
import pytest

from spacy_dpr.text.conversation import Turn, find_turns
from spacy_dpr.text.spacing import is_spaced, spaced_utterances
from spacy_dpr.text.speech import why_not_speech
from spacy_dpr.text.transcript import transcribe


def open_text(text, turns=None):
    """Return the Chinese characters before which a pronoun may stand."""
    transcript = transcribe(text, turns or [Turn(0, 0, len(text), None)], np.arange(len(text) + 1))
    characters = (text[at : at + 1] for at in transcript.offsets[~transcript.frozen])
    return "".join(character for character in characters if "一" <= character <= "鿿")


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("今电车を降りた", "Japanese"),
        ("私の本", "Japanese"),
        ('print("找不到文件")', "code"),
        ('{"status": "到了"}', "code"),
        ("<msg><title>看完就知道了</title></msg>", "code"),
        ("```\n想要\n", "code"),
        ("~~~\n想要\n~~~", "code"),
        (r"C:\Users\My Documents\还没 整理\忘了", "paths"),
        ("/资料/想看，没看/a.txt", "paths"),
        ("想看的/report.pdf", "paths"),
        ("想看的电影2.mp4", "paths"),
        ('=IF(A1,"到了")', "formulas"),
        ("（叹了口气）", "captions"),
        ("♪ 想回家", "songs"),
        ("🎵想回家🎵", "songs"),
        ("x = 1  # 设置初始值", "code"),
        ("int a = 0; //计数用的", "code"),
        ("Where are you?", "no Chinese"),
    ],
)
def test_what_is_no_speech_has_no_open_slot(text, reason):
    assert (why_not_speech(text), open_text(text)) == (reason, "")


@pytest.mark.parametrize(
    ("text", "speech"),
    [
        ("到哪儿了 今どこ？", "到哪儿了"),
        ("看了《君の名は》，不错", "看了不错"),
        ("買了好吃の蛋糕", "買了好吃蛋糕"),
        ("到了(ノ°Д°)ノ", "到了"),
        ("= = 忘了", "忘了"),
        ("到了♪", "到了"),
        ("好想去啊 🎵", "好想去啊"),
        ("=) 到了", "到了"),
        ("不去(`Д´) 好烦(`Д´)", "不去好烦"),
        ("周一/周三/周五都有空", "周一周三周五都有空"),
        ("打开/资料/没整理", "打开"),
        ("转成.pdf发过来", "转成发过来"),
        ("@想飞的鱼 来了吗 :捂脸:", "来了吗"),
        ("好吧```\n到了", "好吧到了"),
        ("好\n~~~\n到了", "好到了"),
        ("3/5去不了，4/5再说", "去不了再说"),
        ("聪明\\机灵", "聪明机灵"),
        ("想看report.pdf", "想看"),
        (r"存到D:\照片\删.jpg了", "存到了"),
        ("放在/资料/看过.txt里了", "放在里了"),
        ("看\n```代码\n想\n```\n到了", "看到了"),
        ("用```想```\n好\n```\n想\n```\n到了", "用好到了"),
        ("<i>到了</i>", "到了"),
        ("<think>想想</think>到了", "到了"),
        ("（笑）去（有空的话）", "去有空的话"),
        ("看\n````md\n```\n想\n```\n````\n到了", "看到了"),
    ],
)
def test_speech_beside_it_stays_open(text, speech):
    assert (why_not_speech(text), open_text(text)) == (None, speech)


def test_a_code_block_may_take_several_turns():
    text = "试试\n```py\n想要\n```\n好了\n```\n到了"
    assert open_text(text, list(find_turns(text))) == "试试好了到了"


@pytest.mark.parametrize(
    "text", ["你 到 哪儿 了 ？", "帶 傘 了 嗎", "我 想 回家", "用 iPhone 拍 的"]
)
def test_spaced_text_is_read_without_its_spaces(text):
    transcript = transcribe(text, list(find_turns(text)), np.arange(len(text) + 1))
    assert (
        transcript.text
        == text.replace(" ", "").lower().translate(str.maketrans("帶傘嗎？", "带伞吗?")) + "\n"
    )
    assert " " not in {text[at : at + 1] for at in transcript.offsets}


@pytest.mark.parametrize("text", ["谢谢 再见", "好 走吧 快点", "对 对 对", "别 别抱歉", "是 老师"])
def test_spaces_between_clauses_stay_unless_the_neighbours_are_spaced(text):
    assert not is_spaced(text)
    assert spaced_utterances([text, "到 哪儿 了"]) == [True, True]
    assert spaced_utterances([text, "到 哪儿 了", "刚下地铁马上到"]) == [False, True, False]
