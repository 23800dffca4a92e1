from spacy_dpr.formats import marked
from spacy_dpr.pipeline.scoring import Comparison
from spacy_dpr.text.conversation import Mark
from spacy_dpr.training.threshold import best_threshold, tune_threshold


def test_tuning_scores_unnamed_gold_as_the_scorer_does():
    gold = [Mark(0, "?"), Mark(2, "你")]
    comparison = Comparison([(gold, [Mark(0, "我", 0.9), Mark(2, "你", 0.9)])])
    assert comparison.tally().f == 1


def test_gold_that_names_no_pronoun_is_tuned_on_its_places():
    predicted = [Mark(0, "我", 0.9), Mark(2, "你", 0.62)]
    assert best_threshold([Comparison([([Mark(0, "?")], predicted)])]) == 0.65


def test_tuning_leaves_out_partial_gold_and_changes_no_setting(overfit, monkeypatch):
    compared = []
    monkeypatch.setattr("spacy_dpr.training.threshold.best_threshold", compared.extend)
    tune_threshold(overfit, list(marked.parse("<你>到哪儿了？\n[doc partial]\n刚下地铁", "sample")))
    assert len(compared[0].lines) == 1
    assert overfit.get_pipe("dropped_pronouns").threshold is None
