import pickle

import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st
from spacy.tokens import Doc, DocBin
from support import found

from spacy_dpr import DroppedPronoun, make_doc
from spacy_dpr.pipeline.docs import text_of
from spacy_dpr.pipeline.extensions import set_marks
from spacy_dpr.text.conversation import Mark

NLP = spacy.blank("zh")


def annotated(text, *marks):
    doc = NLP.make_doc(text) if isinstance(text, str) else text
    set_marks(doc, [Mark(*mark) for mark in marks])
    return doc


def sample():
    return annotated(
        "甲\t对，在等\n\n谢谢 走吧", (2, "event", 0.5), (4, "我"), (6, "你"), (10, "你")
    )


def test_records_tokens_and_restored_text():
    doc = sample()
    assert doc._.dropped_pronouns == [
        DroppedPronoun(2, "event", 0.5, 0, "甲"),
        DroppedPronoun(4, "我", 1.0, 0, "甲"),
        DroppedPronoun(6, "你", 1.0, 0, "甲"),
        DroppedPronoun(10, "你", 1.0, 2, None),
    ]
    assert doc._.restored_text == "甲\t对，我在等你\n\n谢谢你 走吧"
    assert (doc[4]._.dropped_pronoun, doc[5]._.dropped_pronoun_after) == ("我", "你")
    assert doc[5]._.dropped_pronoun is None


def test_setting_marks_overwrites():
    assert found(annotated(sample(), (4, "他"))) == [(4, "他")]


def test_a_users_edit_shows_in_the_restored_text():
    doc = sample()
    doc[4]._.dropped_pronoun, doc[5]._.dropped_pronoun_after = "她", None
    assert doc._.restored_text.startswith("甲\t对，她在等\n")


def test_survives_copying_and_serializing():
    doc = sample()
    stored = DocBin(store_user_data=True).from_bytes(
        DocBin(store_user_data=True, docs=[doc]).to_bytes()
    )
    copies = [
        doc.copy(),
        Doc(NLP.vocab).from_bytes(doc.to_bytes()),
        pickle.loads(pickle.dumps(doc)),
        *stored.get_docs(NLP.vocab),
    ]
    assert all(copy._.dropped_pronouns == doc._.dropped_pronouns for copy in copies)
    joined = Doc.from_docs([NLP("嗯\n"), doc], ensure_whitespace=False)
    assert found(joined) == [(offset + 2, label) for offset, label in found(doc)]


def test_survives_merging_tokens():
    doc = make_doc(NLP, [{"speaker": "A", "text": "到门口了"}, {"speaker": "B", "text": "谢谢"}])
    annotated(doc, (0, "我"), (2, "他"), (7, "你"))
    with doc.retokenize() as retokenizer:
        retokenizer.merge(doc[1:3])
        retokenizer.merge(doc[5:7])
    assert [(each.offset, each.speaker) for each in doc._.dropped_pronouns] == [(0, "A"), (7, "B")]


@pytest.mark.parametrize(
    ("text", "restored"),
    [
        ("走吧\n沒時間了", "我們走吧\n沒時間了"),
        ("走吧\n没时间了", "我们走吧\n没时间了"),
        ("去台北後面", "我們去台北後面"),
        ("走吧", "我们走吧"),
    ],
)
def test_inserted_forms_follow_the_script(text, restored):
    doc = annotated(text, (0, "我们"))
    assert (doc._.restored_text, found(doc)) == (restored, [(0, "我们")])


@given(st.text(st.sampled_from("好 a\n\t　👍")))
def test_text_of_is_doc_text(text):
    assert text_of(NLP.make_doc(text)) == NLP.make_doc(text).text
