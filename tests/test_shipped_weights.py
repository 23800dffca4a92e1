"""Floors for the shipped weights on whole data sets. No test here depends on one sentence."""

import pytest
import spacy
from support import ROOT, SHARED, marked_examples, needs_shared, python

from scripts.common.development import share_of_lines
from scripts.common.mzprt_eval import compare
from spacy_dpr.errors import MissingDependencyError
from spacy_dpr.formats.labelled import read_labelled
from spacy_dpr.pipeline import serialization
from spacy_dpr.pipeline.loading import load_pipeline
from spacy_dpr.text.labels import CONCRETE

CHAT_TEST = ROOT / "assets/chat-test"
FOLLOW_UP_TEST = ROOT / "assets/referents/test/follow-ups.txt"


def tally(nlp, path):
    return compare(nlp, read_labelled(path)).tally()


def configured(**config):
    nlp = spacy.blank("zh")
    nlp.add_pipe("dropped_pronouns", config=config)
    return nlp


def assert_found_and_wrong(scores, found):
    assert scores.found >= found
    assert scores.wrong <= 0.12


def test_fast_at_its_defaults_on_chat():
    assert_found_and_wrong(tally(configured(), CHAT_TEST), found=0.37)


def test_fast_leaves_alone_the_lines_that_need_nothing():
    lines = compare(configured(), read_labelled(ROOT / "assets/dev/leave-alone.txt"))
    assert share_of_lines(lines, CONCRETE) <= 0.05


@pytest.mark.parametrize("lookahead", [None, 0])
def test_fast_on_chat(lookahead):
    assert tally(configured(threshold=0.2, lookahead=lookahead), CHAT_TEST).f >= 0.56


def test_accurate_on_chat():
    pytest.importorskip("peft")
    try:
        nlp = load_pipeline("accurate")
    except MissingDependencyError as error:
        pytest.skip(str(error))
    assert_found_and_wrong(tally(nlp, CHAT_TEST), found=0.43)


def test_referents_on_unseen_follow_ups():
    nlp = configured()
    nlp.add_pipe("pronoun_referents")
    scores = nlp.evaluate(marked_examples(nlp, FOLLOW_UP_TEST.read_text("utf-8")))
    assert scores["referent_r"] >= 0.5
    assert scores["referent_p"] >= 0.78


@pytest.mark.parametrize(("weights", "limit"), [("fast", 15), ("accurate", 25), ("referents", 10)])
def test_shipped_weights_fit_in_their_megabytes(weights, limit):
    parts = serialization.read_parts(serialization.SHIPPED_FOLDER / weights)
    assert 1e6 < sum(map(len, parts.values())) <= limit * 1e6


def test_the_runtimes_agree():
    path = ROOT / "spacy_dpr/benchmarking/sample.txt"
    texts = path.read_text("utf-8").split("[doc]")
    exact, onnx, int8 = (
        {
            (number, each.offset, each.label): each.score
            for number, doc in enumerate(configured(runtime=runtime, threshold=0.2).pipe(texts))
            for each in doc._.dropped_pronouns
        }
        for runtime in ("torch", "onnx", "onnx-int8")
    )
    assert onnx == pytest.approx(exact, abs=1e-4)
    shared = exact.keys() & int8.keys()
    assert len(shared) > 50
    assert len(shared) >= 0.93 * len(exact.keys() | int8.keys())
    # Only a pronoun near the threshold, or one with a close rival nearby, may come or go.
    clear = {key for side in (exact, int8) for key, score in side.items() if score > 0.7}
    assert clear <= shared
    assert 0 < max(abs(exact[key] - int8[key]) for key in shared) < 0.1


@needs_shared
def test_fast_weights_keep_their_accuracy_on_human_labels():
    scorer = SHARED / "tools/score_gold.py"
    last_line = python(scorer, "--config", '{"threshold": 0.2}', cwd=ROOT).splitlines()[-1]
    assert float(last_line.removeprefix("mean F ")) >= 34
