from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spacy_dpr.graph import OPEN, SKIPPED
from spacy_dpr.text.chinese import fold
from spacy_dpr.text.conversation import Turn, find_turns
from spacy_dpr.text.labels import CONCRETE
from spacy_dpr.text.transcript import transcribe
from spacy_dpr.text.windows import Windowing


def transcript(text):
    return transcribe(text, list(find_turns(text)), np.arange(len(text) + 1))


def clauses(text):
    result = transcript(text)
    texts = [result.text[start:end] for start, end in pairwise(result.clause_starts)]
    return list(zip(texts, result.roles.tolist(), strict=True))


def test_turns_skip_names_blank_lines_and_outer_space():
    text = "小明\t 到了 \r\n\r\n\t还没\r甲\t\n好"
    assert list(find_turns(text)) == [
        Turn(0, 4, 6, "小明"),
        Turn(2, 12, 14, None),
        Turn(4, 18, 19, None),
    ]


def test_clauses_split_at_punctuation_and_spaces_and_get_their_roles():
    assert clauses("A\t哈哈，我們走吧 花了3.5元\nB\t您的票呢？！其他人呢") == [
        ("哈哈,", SKIPPED),
        ("我们走吧 ", CONCRETE.index("我们")),
        ("花了3.5元\n", OPEN),
        ("您的票呢?!", CONCRETE.index("你的")),
        ("其他人呢\n", OPEN),
    ]


@pytest.mark.parametrize(
    ("text", "offsets"),
    [
        ("A\t谢谢", [2, 3, 4]),
        ("好  走", [0, 1, 3, 4]),
        ("用iPhone15拍", [0, 1, 9, 10]),
        ("三百五十块", [0, 4, 5]),
        ('a<font face="黑体">好', [0, 17, 18]),
        ("{\\fn黑体}好", [0, 7, 8]),
        ("看http://a.cn/搜索?q=1吧", [0, 1, 19, 20]),
        ("看[图片]吧", [0, 1, 5, 6]),
        ("好👍🏽👨‍👩‍👧", [0, 1, 3, 8]),
    ],
)
def test_slots(text, offsets):
    assert transcript(text).offsets.tolist() == offsets


@given(st.text(st.characters()))
def test_folding_keeps_every_character_in_its_place(text):
    assert len(fold(text).encode("utf-16-le")) == 2 * len(text)


texts = st.lists(st.sampled_from(["好", "走吧", "，", " ", "\n", "\t", "长" * 70, "。" * 20])).map(
    "".join
)
windowings = st.sampled_from([Windowing(30, 10, 5), Windowing(1, 0, 0), Windowing(2, 2, 1, True)])


@given(texts, windowings, st.sampled_from([None, 0, 1]))
def test_window_cores_tile_the_text_and_respect_the_lookahead(text, windowing, lookahead):
    result = transcript(text)
    windows = list(windowing.cut(result, lookahead))
    assert "".join(result.text[slice(*window.output_span)] for window in windows) == result.text
    for seen, chained, core in windows:
        assert seen.start <= chained.start <= core.start < core.end <= chained.end <= seen.end
        assert seen.end - seen.start <= (5 * 128 if windowing.in_utterances else 80)
        if lookahead is not None:
            assert result.turns[seen.end - 1] <= result.turns[core.start] + lookahead
