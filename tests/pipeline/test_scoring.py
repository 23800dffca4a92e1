import numpy as np
import pytest
import spacy
from spacy.tokens import Doc, DocBin
from spacy.training import Example
from support import MARKED, marked_examples

from spacy_dpr import InputError
from spacy_dpr.formats import marked
from spacy_dpr.pipeline.extensions import set_marks
from spacy_dpr.pipeline.gold import Gold, allowed_labels, read_gold, to_conversation, to_gold_doc
from spacy_dpr.pipeline.scoring import Tally, score_dropped_pronouns
from spacy_dpr.text.conversation import Conversation, Mark, Utterance

NLP = spacy.blank("zh")


def test_micro_weighted_place_and_per_label():
    tally = Tally()
    gold = [Mark(0, "我"), Mark(2, "我"), Mark(4, "我"), Mark(6, "你"), Mark(8, "?")]
    tally.add(gold, [Mark(0, "我"), Mark(2, "你"), Mark(6, "你"), Mark(7, "他"), Mark(8, "她")])
    scores = tally.scores()
    assert [scores[f"dpr_{measure}"] for measure in "prf"] == pytest.approx([0.5, 0.5, 0.5])
    assert [scores[f"dpr_place_{measure}"] for measure in "pr"] == pytest.approx([0.8, 0.8])
    weighted = [(3 * 1 + 0.5) / 4, (3 / 3 + 1) / 4, (3 * 0.5 + 2 / 3) / 4]
    assert [scores[f"dpr_weighted_{measure}"] for measure in "prf"] == pytest.approx(weighted)
    assert scores["dpr_per_type"]["你"] == pytest.approx({"p": 0.5, "r": 1, "f": 2 / 3})
    assert scores["dpr_我_f"] == pytest.approx(0.5)


def test_a_perfect_prediction_scores_1_under_another_tokenization():
    reference = marked_examples(NLP, "<我>刚下地铁，谢谢<你>")[0].reference
    predicted = Doc(NLP.vocab, words=["刚下", "地铁", "，", "谢谢"], spaces=[False] * 4)
    set_marks(predicted, [Mark(0, "我"), Mark(7, "你")])
    assert score_dropped_pronouns([Example(predicted, reference)])["dpr_f"] == 1


def test_unlabelled_and_partial_docs_are_not_scored():
    examples = [Example(NLP("走"), NLP("走")), *marked_examples(NLP, "[doc partial]\n<我>走")]
    assert score_dropped_pronouns(examples)["dpr_f"] is None


def test_gold_survives_a_plain_docbin():
    conversations = list(marked.parse(MARKED + "[doc partial]\n<?>走<你?>\n[doc]\n嗯", "sample"))
    data = DocBin(docs=[to_gold_doc(NLP.vocab, each) for each in conversations]).to_bytes()
    docs = list(DocBin().from_bytes(data).get_docs(spacy.blank("zh").vocab))
    assert [to_conversation(doc, read_gold(doc)) for doc in docs] == conversations
    assert {len(span) for doc in docs for span in doc.spans["dropped_pronouns"]} == {1}


def test_a_newer_corpus_format_is_refused():
    doc = to_gold_doc(NLP.vocab, Conversation((Utterance("走"),)))
    doc.spans["dropped_pronouns"].attrs["format"] = 3
    with pytest.raises(InputError, match="upgrade"):
        read_gold(doc)


def test_allowed_labels_for_exact_unnamed_and_misaligned_gold():
    gold = Gold([Mark(0, "我"), Mark(3, "你"), Mark(6, "?")], "complete")
    allowed = allowed_labels(gold, np.array([0, 2, 4, 6, 8]), ["我", "你"])
    assert allowed.astype(int).tolist() == [[0, 1, 0], [1, 0, 1], [1, 0, 1], [0, 1, 1], [1, 0, 0]]


@pytest.mark.parametrize("supervision", ["complete", "partial"])
def test_an_optional_mark_allows_its_label_or_none(supervision):
    allowed = allowed_labels(Gold([Mark(0, "你?")], supervision), np.array([0]), ["我", "你"])
    assert allowed.tolist() == [[True, False, True]]


def test_an_optional_mark_counts_only_against_another_label():
    tally = Tally()
    tally.add([Mark(at, "你?") for at in range(3)], [Mark(0, "你"), Mark(1, "我")])
    assert (tally.micro.tp, tally.micro.fp, tally.micro.fn) == (0, 1, 0)


def test_only_optional_marks_need_the_newer_corpus_format():
    docs = [marked_examples(NLP, text)[0].reference for text in ("<你>坐下", "<你？>坐下")]
    assert [doc.spans["dropped_pronouns"].attrs["format"] for doc in docs] == [1, 2]


def test_found_and_wrong_look_at_the_person_alone():
    pairs = [
        ("他", "他的"),
        ("它", "event"),
        ("我", "你"),
        ("我", "generic"),
        ("?", "我"),
        ("generic", "你"),
    ]
    tally = Tally()
    tally.add(
        *([Mark(at, label) for at, label in enumerate(side)] for side in zip(*pairs, strict=True))
    )
    tally.add([], [Mark(0, "我")])
    assert (tally.found, tally.wrong) == (2 / 4, 1 / 3)
