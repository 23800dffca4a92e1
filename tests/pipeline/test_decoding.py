import numpy as np
import pytest

from spacy_dpr.pipeline.decoding import Cutoffs, choose_marks
from spacy_dpr.text.conversation import find_turns
from spacy_dpr.text.transcript import transcribe


@pytest.mark.parametrize(
    ("text", "first", "second", "offsets"),
    [
        ("周末有空吗", 0.4, 0.6, [2]),
        ("周末有空吗", 0.6, 0.4, [0]),
        ("以为说过了", 0.9, 0.8, [0, 2]),
        ("走，有空吗", 0.4, 0.6, [0, 2]),
        ("走，有空吗", 0.2, 0.6, [2]),
    ],
)
def test_an_unsure_place_gets_one_pronoun(text, first, second, offsets):
    transcript = transcribe(text, list(find_turns(text)), np.arange(6))
    pronoun = np.array([first, 0, second, 0, 0, 0])
    marks = choose_marks(
        transcript, slice(0, 6), np.stack([1 - pronoun, pronoun], 1), ("你",), Cutoffs(0.3)
    )
    assert [mark.offset for mark in marks] == offsets


LABELS = ("我", "他", "他的", "它", "event")


def marks_of(named, cutoffs, path=()):
    transcript = transcribe("走", list(find_turns("走")), np.arange(2))
    output = np.array([[1 - sum(named), *named, *path]])
    return choose_marks(transcript, slice(0, 1), output, LABELS, cutoffs)


@pytest.mark.parametrize(
    ("named", "label", "certainty"),
    [([0.05, 0.25, 0.2, 0, 0], "他", 0.9), ([0.1, 0, 0, 0.1, 0.3], "event", 0.8)],
)
def test_certainty_is_the_persons_share_of_all_pronouns(named, label, certainty):
    (mark,) = marks_of(named, Cutoffs(0.2, 0.75))
    assert (mark.label, mark.certainty, mark.unsure) == (label, pytest.approx(certainty), False)
    assert mark.alternatives[0] == (label, mark.score)
    assert [share for _, share in mark.alternatives] == sorted(named, reverse=True)[:3]


def test_an_uncertain_person_is_held_back_and_kept_only_where_a_pronoun_is_likely():
    assert [mark.unsure for mark in marks_of([0.4, 0.3, 0, 0, 0], Cutoffs(0.45, 0.8))] == [True]
    assert marks_of([0.25, 0.15, 0, 0, 0], Cutoffs(0.2, 0.8)) == []
    assert marks_of([0.4, 0.3, 0, 0, 0], Cutoffs(0.45)) == []


def test_the_best_paths_label_has_its_own_certainty():
    (mark,) = marks_of([0.3, 0.1, 0, 0, 0], Cutoffs(None), path=[2])
    assert (mark.label, mark.score, mark.certainty) == ("他", 0.1, pytest.approx(0.25))
    assert marks_of([0.3, 0.1, 0, 0, 0], Cutoffs(None), path=[0]) == []
