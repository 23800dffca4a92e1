"""Programs written against release 0.1, and files that it saved, still work."""

import gzip
import json
import pickle
import pkgutil

import pytest
import spacy
from release_surface import surface
from spacy.tokens import DocBin
from support import ROOT, marked_examples, scores
from thinc.api import Adam

import spacy_dpr
import spacy_dpr.crosslingual

FOLDER = ROOT / "tests/data/release-0.1"
EXPECTED = json.loads((FOLDER / "expected.json").read_bytes())


def unpickle(name):
    return pickle.loads(gzip.decompress((FOLDER / f"{name}.pickle.gz").read_bytes()))


def assert_records(pronouns, expected):
    fields = [[p.offset, p.label, p.score, p.utterance, p.speaker] for p in pronouns]
    # int8 scores differ a little between kinds of CPU.
    assert fields == [pytest.approx(record, abs=0.02) for record in expected] != []


def test_the_whole_public_surface_is_there():
    released = set((FOLDER / "surface.txt").read_text("utf-8").splitlines())
    assert sorted(released - surface(ROOT)) == []


def test_every_name_that_a_pickle_can_hold_resolves():
    names = (FOLDER / "pickled-names.txt").read_text("utf-8").split()
    assert [name for name in names if not callable(pkgutil.resolve_name(name))] == []


@pytest.mark.parametrize("encoder", EXPECTED["pipelines"])
def test_a_pickled_pipeline_predicts_saves_and_trains(encoder, tmp_path):
    nlp = unpickle(f"pipeline-{encoder}")
    nlp.to_disk(tmp_path)
    spacy.load(tmp_path)
    for copy in (nlp, pickle.loads(pickle.dumps(nlp))):
        assert_records(copy(EXPECTED["text"])._.dropped_pronouns, EXPECTED["pipelines"][encoder])
    assert nlp.get_pipe("dropped_pronouns").add_label("她们") == 1
    assert nlp.update(marked_examples(nlp), sgd=Adam())["dropped_pronouns"] > 0


def test_a_pickled_pipeline_keeps_its_runtime():
    nlp = unpickle("pipeline-fast")
    int8 = scores(nlp(EXPECTED["text"]))
    nlp.get_pipe("dropped_pronouns").runtime = "torch"
    assert int8 != scores(nlp(EXPECTED["text"])) == pytest.approx(int8, abs=0.02)


def test_a_pipeline_pickled_before_its_first_use_loads_the_shipped_weights(stand_in):
    text = EXPECTED["text"]
    assert unpickle("pipeline-unused")(text)._.dropped_pronouns == stand_in(text)._.dropped_pronouns


def test_a_pickled_translation_pipeline_predicts():
    doc = unpickle("pipeline-translation")(EXPECTED["translation"]["text"])
    assert [p.label for p in doc._.pronoun_translations] == EXPECTED["translation"]["labels"]


def test_a_pickled_live_chat_goes_on():
    assert_records(unpickle("live-chat").add("刚下地铁，马上到", "B").pronouns, EXPECTED["live"])


def test_pickled_records_open_whole():
    records, (restored, pronouns) = unpickle("records"), EXPECTED["docs"][0]
    assert_records(records["pronouns"], pronouns)
    assert records["pronouns"] == records["docs"][0]._.dropped_pronouns
    assert records["restoration"].text == restored
    assert records["message"].restored_text == "你到哪儿了？"
    assert "<mark>你" in records["page"]._repr_html_()
    assert isinstance(records["error"], spacy_dpr.InputError)
    assert [p.label for p in records["translations"]] == EXPECTED["translation"]["labels"]
    assert records["document"].sentences[1].classes == ("elle",)


def test_saved_docs_keep_their_predictions():
    stored = DocBin(store_user_data=True).from_disk(FOLDER / "predicted.spacy")
    *docs, translated = stored.get_docs(spacy.blank("zh").vocab)
    for saved in (docs, unpickle("records")["docs"]):
        for doc, (restored, pronouns) in zip(saved, EXPECTED["docs"], strict=True):
            assert doc._.restored_text == restored
            assert_records(doc._.dropped_pronouns, pronouns)
    assert [p.label for p in translated._.pronoun_translations] == EXPECTED["translation"]["labels"]


def test_a_saved_doc_keeps_its_turns_when_tokens_are_merged():
    doc = unpickle("records")["docs"][1]
    with doc.retokenize() as retokenizer:
        retokenizer.merge(doc[1:4])
    assert_records(doc._.dropped_pronouns, EXPECTED["docs"][1][1])
