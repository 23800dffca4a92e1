import pytest

from scripts.common.bootstrap import interval
from scripts.common.mzprt_eval import concrete
from spacy_dpr.pipeline.scoring import Comparison
from spacy_dpr.text.conversation import Mark
from spacy_dpr.training.threshold import best_threshold


def test_comparison_follows_the_human_labels_conventions():
    gold = [Mark(0, "它"), Mark(2, "他"), Mark(5, "generic")]
    predicted = [Mark(0, "event", 0.9), Mark(2, "她", 0.42), Mark(4, "pleonastic", 0.9)]
    comparison = concrete(Comparison([(gold, predicted)] * 30 + [(gold, [])] * 30))
    tally = comparison.above(0.3).tally()
    assert tally.micro.to_dict() == pytest.approx({"p": 0.5, "r": 0.25, "f": 1 / 3})
    assert tally.confusions == {
        ("它", "它"): 30,
        ("他", "她"): 30,
        ("它", None): 30,
        ("他", None): 30,
    }
    low, high = interval(comparison.above(0.3))
    assert low < 1 / 3 < high
    assert best_threshold([comparison]) == 0.45
