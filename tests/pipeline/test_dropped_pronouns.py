"""Training, saving and loading."""

import json
import pickle
import shutil

import numpy as np
import pytest
import spacy
from spacy.tokens import Doc, DocBin, Span
from spacy.training import Example
from support import CHAT, ROOT, TINY, fit, found, marked_examples, new_pipeline, python, scores
from thinc.api import Adam

from spacy_dpr import InputError
from spacy_dpr.architectures.torch_layer import network_of
from spacy_dpr.pipeline import serialization


def f_score(nlp):
    return nlp.evaluate(marked_examples(nlp))["dpr_f"]


def test_overfits_with_labels_from_the_data(overfit):
    assert f_score(overfit) == 1
    labels = ("我", "你", "我的", "previous_utterance", "pleonastic")
    assert overfit.get_pipe("dropped_pronouns").labels == labels


def test_survives_disk_bytes_and_pickle(overfit, tmp_path):
    overfit.to_disk(tmp_path)
    copies = [
        spacy.load(tmp_path),
        new_pipeline(TINY).from_bytes(overfit.to_bytes()),
        pickle.loads(pickle.dumps(overfit)),
    ]
    for copy in copies:
        assert f_score(copy) == 1
        assert scores(copy("A\t到哪儿了？")) == scores(overfit("A\t到哪儿了？"))


def test_stock_evaluate_sees_speakers_in_a_fresh_process(overfit, tmp_path):
    overfit.to_disk(tmp_path / "model")
    DocBin(docs=[each.reference for each in marked_examples(overfit)]).to_disk(
        tmp_path / "gold.spacy"
    )
    python("-m", "spacy", "evaluate", "model", "gold.spacy", "-o", "scores.json", cwd=tmp_path)
    assert json.loads((tmp_path / "scores.json").read_text())["dpr_f"] == 1


def test_format_1_still_opens():
    nlp = spacy.load(ROOT / "tests/data/format-1/pipeline")
    docs = DocBin().from_disk(ROOT / "tests/data/format-1/gold.spacy").get_docs(nlp.vocab)
    assert nlp.evaluate([Example(nlp.make_doc(doc.text), doc) for doc in docs])["dpr_f"] == 1


def test_a_saved_pipeline_does_not_need_the_shipped_weights(stand_in, tmp_path, monkeypatch):
    stand_in.to_disk(tmp_path)
    expected = found(stand_in(CHAT))
    monkeypatch.setattr(serialization, "SHIPPED_FOLDER", tmp_path / "gone")
    assert found(spacy.load(tmp_path)(CHAT)) == expected


def test_unused_shipped_weights_are_saved_and_pickled(stand_in):
    nlp = spacy.blank("zh")
    nlp.add_pipe("dropped_pronouns")
    assert found(pickle.loads(pickle.dumps(nlp))(CHAT)) == found(stand_in(CHAT))
    assert nlp.to_bytes(exclude=["vocab"]) == stand_in.to_bytes(exclude=["vocab"])


def test_bare_initialize_keeps_the_shipped_weights(stand_in):
    nlp = spacy.blank("zh")
    nlp.add_pipe("dropped_pronouns")
    for _ in range(2):
        nlp.initialize()
        assert scores(nlp(CHAT)) == scores(stand_in(CHAT)) != []


def test_initialize_with_gold_starts_afresh(stand_in):
    nlp = spacy.blank("zh")
    pipe = nlp.add_pipe("dropped_pronouns")
    assert len(pipe.labels) == 26
    nlp.initialize(lambda: marked_examples(nlp))
    assert len(pipe.labels) == 5
    assert found(nlp(CHAT)) == []


def test_initialize_resets_torch_weights():
    nlp = new_pipeline(TINY)
    first = fit(nlp, marked_examples(nlp), steps=20)
    again = fit(nlp, marked_examples(nlp), steps=1)
    assert again[0] > 2 * first[-1]


def test_fine_tunes_from_the_shipped_weights(stand_in):
    nlp = spacy.blank("zh")
    nlp.add_pipe("dropped_pronouns")
    examples = marked_examples(nlp, "<她们>去医院看了吗？")
    optimizer = nlp.resume_training()
    optimizer.learn_rate = 0.02
    for _ in range(40):
        nlp.update(examples, sgd=optimizer)
    assert found(nlp("去医院看了吗？")) == [(0, "她们")] != found(stand_in("去医院看了吗？"))


def test_fine_tuning_adds_the_labels_that_the_source_lacks(overfit, tmp_path):
    overfit.to_disk(tmp_path)
    nlp = spacy.blank("zh")
    nlp.add_pipe("dropped_pronouns")
    examples = marked_examples(nlp, "<她>明天到")
    nlp.get_pipe("dropped_pronouns").initialize(lambda: examples, source=str(tmp_path))
    assert f_score(nlp) == 1
    optimizer = Adam(0.02)
    for _ in range(40):
        nlp.update(examples, sgd=optimizer)
    assert found(nlp("明天到")) == [(0, "她")]


def test_loading_leaves_the_hosts_vectors(overfit, tmp_path):
    overfit.get_pipe("dropped_pronouns").to_disk(tmp_path)
    nlp = new_pipeline(TINY)
    nlp.vocab.set_vector("猫", np.ones(3, dtype="f"))
    nlp.get_pipe("dropped_pronouns").from_disk(tmp_path)
    assert nlp.vocab.has_vector("猫")
    assert f_score(nlp) == 1


def test_dropout_reaches_torch():
    nlp = new_pipeline(TINY)
    examples = marked_examples(nlp)
    fit(nlp, examples, steps=0)
    nlp.update(examples, drop=0.4, sgd=False)
    layers = nlp.get_pipe("dropped_pronouns").model.layers
    assert [network_of(layer).dropout.p for layer in layers] == [0.4, 0.4]
    assert scores(nlp(CHAT)) == scores(nlp(CHAT))


def test_unlabelled_docs_teach_nothing_but_empty_gold_does():
    nlp = new_pipeline(TINY)
    fit(nlp, marked_examples(nlp), steps=0)
    unlabelled = Example(nlp.make_doc("走吧"), nlp.make_doc("走吧"))
    assert nlp.update([unlabelled], sgd=Adam())["dropped_pronouns"] == 0
    assert nlp.update(marked_examples(nlp, "走吧"), sgd=Adam())["dropped_pronouns"] > 0


def test_partial_gold_does_not_teach_none():
    nlp = new_pipeline(TINY)
    examples = marked_examples(nlp, "<我>走了\n" + "[doc partial]\n走了\n" * 5 + "[doc]\n<?>来了")
    fit(nlp, examples, steps=60)
    assert found(nlp("走了")) == found(nlp("来了")) == [(0, "我")]


def test_trains_on_gold_that_is_tokenized_differently():
    pytest.importorskip("jieba")
    nlp = new_pipeline(TINY, "jieba")
    gold = Doc(nlp.vocab, words=["好", "，", "刚下", "地铁"], spaces=[False] * 4)
    gold.spans["dropped_pronouns"] = [Span(gold, 2, 3, "我")]
    examples = [Example(nlp.make_doc(gold.text), gold)]
    fit(nlp, examples + marked_examples(nlp, "地<你>铁"), steps=60)
    assert nlp.evaluate(examples)["dpr_f"] == 1


def test_an_untrained_model_says_how_to_train_it(tmp_path):
    nlp = new_pipeline(TINY)
    nlp.to_disk(tmp_path)
    for untrained in (nlp, spacy.load(tmp_path)):
        with pytest.raises(InputError, match="spacy project run train"):
            untrained("走吧")
    with pytest.raises(InputError, match="no labels"):
        nlp.initialize()


def test_a_label_that_the_model_lacks_is_named(overfit):
    with pytest.raises(InputError, match="no label '她'"):
        overfit.update(marked_examples(overfit, "<她>走了"), sgd=False)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("model", b"\x00junk", "weights are damaged"),
        ("cfg", b"{", "cfg is damaged"),
        ("cfg", b'{"format": 99, "labels": [], "threshold": null}', "format 99.*upgrade"),
    ],
)
def test_damaged_and_newer_files_are_refused(tmp_path, name, content, message):
    shutil.copytree(ROOT / "tests/data/format-1/pipeline", tmp_path / "copy")
    (tmp_path / "copy/dropped_pronouns" / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        spacy.load(tmp_path / "copy")


@pytest.mark.parametrize(
    "config",
    [
        {"threshold": 1.5},
        {"threshold": "0.3"},
        {"certainty": 80},
        {"lookahead": -1},
        {"weights": "big"},
        {"runtime": "tpu"},
    ],
)
def test_bad_settings_are_refused_at_once(config):
    with pytest.raises(ValueError, match=next(iter(config))):
        spacy.blank("zh").add_pipe("dropped_pronouns", config=config)


def test_an_optional_mark_teaches_who_is_meant():
    nlp = new_pipeline(TINY, naming=1.0)
    fit(nlp, marked_examples(nlp, "<我>走了\n[doc]\n<你?>坐下\n[doc]\n<他?>睡吧"), steps=60)
    with nlp.get_pipe("dropped_pronouns").using(threshold=0):
        first = [nlp(text)._.dropped_pronouns[0] for text in ("坐下", "睡吧")]
    assert [record.label for record in first] == ["你", "他"]
    assert nlp.evaluate(marked_examples(nlp, "<我>走了"))["dpr_f"] == 1


def test_exclude_leaves_a_part_out_of_saving_and_of_loading(overfit, tmp_path):
    trained = overfit.get_pipe("dropped_pronouns")
    trained.to_disk(tmp_path, exclude=["cfg"])
    assert [path.name for path in tmp_path.iterdir()] == ["model"]
    nlp = new_pipeline(TINY)
    fit(nlp, marked_examples(nlp), steps=0)
    pipe = nlp.get_pipe("dropped_pronouns")
    pipe.cfg["threshold"] = 0.4
    with pytest.raises(InputError, match="without its cfg"):
        pipe.from_bytes(trained.to_bytes(exclude=["cfg"]))
    pipe.from_disk(tmp_path, exclude=["cfg"])
    assert (f_score(nlp), pipe.cfg["threshold"]) == (1, 0.4)
