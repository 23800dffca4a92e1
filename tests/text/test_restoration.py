import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT

from spacy_dpr import Restoration
from spacy_dpr.pipeline.loading import load_pipeline

chinese = st.sampled_from(["吃了吗", "謝謝", "走吧", "\n", "\t", " ", "，"])


@pytest.fixture(scope="module")
def eager():
    return load_pipeline(ROOT / "tests/data/format-1/pipeline", threshold=0)


@given(st.lists(st.text() | chinese).map("".join))
def test_offsets_map_both_ways_and_removing_insertions_gives_the_input(eager, text):
    doc = eager(text)
    restoration, remaining = doc._.restoration, doc._.restored_text
    for start, end in reversed(restoration.spans):
        remaining = remaining[:start] + remaining[end:]
    assert remaining == text
    for offset in range(len(text) + 1):
        moved = restoration.to_restored(offset)
        assert restoration.text[moved : moved + 1] == text[offset : offset + 1]
        assert restoration.to_original(moved) == offset


def test_inserted_characters_map_to_their_place():
    restoration = Restoration("走，谢谢", ((0, "我们"), (4, "你")))
    assert [restoration.to_original(offset) for offset in range(8)] == [0, 0, 0, 1, 2, 3, 4, 4]
    with pytest.raises(IndexError, match="0 to 4, got 5"):
        restoration.to_restored(5)
