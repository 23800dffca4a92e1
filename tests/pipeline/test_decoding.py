import numpy as np
import pytest

from spacy_dpr.pipeline.decoding import choose_marks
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
    marks = choose_marks(transcript, slice(0, 6), np.stack([1 - pronoun, pronoun], 1), ["你"], 0.3)
    assert [mark.offset for mark in marks] == offsets
