import pytest

from spacy_dpr.text.conversation import Referent, apply_edits
from spacy_dpr.text.resolution import resolving_edits


@pytest.mark.parametrize(
    ("text", "referent", "insertions", "expected"),
    [
        ("门票呢", (0, 0, "它的", "故宫"), [(0, "你")], "故宫的门票呢"),
        ("的门票呢", (0, 0, "它的", "故宫"), [], "故宫的门票呢"),
        ("QPS多少", (0, 0, "它", "Redis"), [], "Redis QPS多少"),
        ("想去", (2, 0, "它", "故宫"), [(0, "我")], "我想去故宫"),
        ("那贵吗，远吗", (1, 0, "它", "故宫"), [(0, "它"), (4, "它")], "那故宫贵吗，它远吗"),
        ("他们的票", (0, 2, "他们", "五月天"), [], "五月天的票"),
        ("故宫和它比", (3, 1, "它", "故宫"), [], "故宫和它比"),
        ("故宫好。它大", (4, 1, "它", "故宫"), [], "故宫好。故宫大"),
    ],
)
def test_a_name_reads_naturally(text, referent, insertions, expected):
    assert apply_edits(text, resolving_edits(text, [Referent(*referent)], insertions)) == expected
