from itertools import islice

import numpy as np
import pytest
import spacy
import torch
from support import MARKED, ROOT, TINY, fit, marked_examples, new_pipeline, script

from scripts.common.development import Development
from scripts.weights import teach
from scripts.weights.batches import Batcher
from scripts.weights.distil import distil
from scripts.weights.muon import Muon
from scripts.weights.teacher import fit_teacher
from scripts.weights.training import Schedule
from spacy_dpr.architectures.model import head_of
from spacy_dpr.architectures.torch_layer import network_of
from spacy_dpr.formats import marked
from spacy_dpr.formats.labelled import write_labelled
from spacy_dpr.pipeline.loading import component_of
from spacy_dpr.pipeline.scoring import Comparison
from spacy_dpr.text.conversation import Conversation, Mark, Utterance
from spacy_dpr.text.labels import LABELS
from spacy_dpr.text.transcript import by_character
from spacy_dpr.training.checkpoint import Checkpoint

TEXT = list(marked.parse(MARKED, "sample"))
SCHEDULE = Schedule(steps=150, batch=2560, learn_rate=0.02, dropout=0)


@pytest.fixture(scope="module")
def folder(overfit, tmp_path_factory):
    path = tmp_path_factory.mktemp("outputs")
    teach.cache_teacher_outputs(component_of(overfit), TEXT, path)
    return path


def untrained(encoder):
    nlp = new_pipeline(encoder, naming=1.0)
    fit(nlp, marked_examples(nlp), steps=0)
    return nlp


def two_passes(tiny_bert):
    pytest.importorskip("peft")
    shape = {"name": tiny_bert, "layers": 2, "naming_layers": 2, "rank": 4}
    return {"@architectures": "spacy_dpr.BertEncoder.v1", "mixed_precision": False, **shape}


def distilled(teacher, folder, corpus, schedule, checkpoint):
    nlp = untrained(TINY)
    student, source = (network_of(head_of(component_of(each).model)) for each in (nlp, teacher))
    student.gcrf.load_state_dict(source.gcrf.state_dict())
    outputs = teach.read_teacher_outputs(folder)
    saved = list(distil(component_of(nlp), outputs, corpus, schedule, checkpoint))
    torch.testing.assert_close(student.gcrf.state_dict(), source.gcrf.state_dict())
    return nlp, saved


def test_the_student_learns_from_both_the_teacher_and_the_corpus(overfit, folder, tmp_path):
    corpus = list(marked.parse("谢<我的>了", "sample"))
    arguments = (overfit, folder, corpus, SCHEDULE, Checkpoint(tmp_path / "state", "inputs"))
    nlp, saved = distilled(*arguments)
    assert nlp.evaluate(marked_examples(nlp, MARKED + "[doc]\n谢<我的>了"))["dpr_f"] == 1

    resumed, saved_again = distilled(*arguments)
    assert (saved, saved_again) == ([100, 150], [])
    encoders = (network_of(component_of(each).model.get_ref("encoder")) for each in (nlp, resumed))
    torch.testing.assert_close(*(encoder.state_dict() for encoder in encoders))


def test_a_teacher_learns_the_corpus_beside_open_text(tiny_bert, tmp_path):
    nlp = untrained(two_passes(tiny_bert))
    open_text = [Conversation((Utterance("我在门口等"),), "partial")]
    checkpoint = Checkpoint(tmp_path / "state", "inputs")
    list(fit_teacher(component_of(nlp), TEXT, open_text, SCHEDULE, checkpoint))
    assert nlp.evaluate(marked_examples(nlp))["dpr_f"] >= 0.9


def test_the_teacher_script_saves_a_pipeline_and_removes_its_checkpoint(tmp_path):
    for split in ("train", "dev"):
        write_labelled(tmp_path / f"{split}.spacy", TEXT)
    paths = (ROOT / "configs/fast.cfg", tmp_path, tmp_path / "teacher/model-last")
    options = ("--open-text", tmp_path / "dev.spacy", "--max-steps=1")
    assert script("weights.teacher", *paths, *options) == 0
    assert [path.name for path in (tmp_path / "teacher").iterdir()] == ["model-last"]
    assert set(component_of(spacy.load(paths[-1])).labels) == set(LABELS)


def test_batches_point_to_the_rows_of_their_slots(overfit, folder):
    outputs = teach.read_teacher_outputs(folder)
    codes = np.concatenate([it.codes[it.slots] for it in map(by_character, outputs.texts)])
    batcher = Batcher(component_of(overfit), seed=0)
    seen = set()
    for batch in islice(batcher.taught(outputs.texts, outputs.starts, 64, 0.5), 20):
        assert (batch.rows[0].ravel()[batch.rows[-1]] == codes[batch.targets]).all()
        seen.update(batch.targets.tolist())
    assert seen == set(range(len(outputs.emissions)))


def test_finished_shards_are_not_redone(overfit, folder, monkeypatch):
    monkeypatch.setattr(teach, "_read", None)
    teach.cache_teacher_outputs(component_of(overfit), TEXT, folder)
    assert len(teach.read_teacher_outputs(folder).texts) == len(TEXT)


def test_the_student_takes_the_labels_in_a_fine_tuned_teachers_order(overfit, tmp_path):
    overfit.to_disk(tmp_path / "teacher")
    teacher = spacy.load(tmp_path / "teacher")
    component_of(teacher).add_label("他")
    teacher.to_disk(tmp_path / "teacher")
    for split in ("train", "dev"):
        write_labelled(tmp_path / f"{split}.spacy", TEXT)
    source, outputs = ("--teacher", tmp_path / "teacher"), tmp_path / "outputs"
    assert (
        script(
            "weights.teach", outputs, *source, "--text", tmp_path / "train.spacy", "--characters=1"
        )
        == 0
    )
    assert len(teach.read_teacher_outputs(outputs).texts) == 1
    paths = (ROOT / "configs/fast.cfg", tmp_path, tmp_path / "student")
    assert (
        script("weights.distil", *paths, *source, "--teacher-outputs", outputs, "--max-steps=1")
        == 0
    )
    assert component_of(spacy.load(tmp_path / "student")).labels == component_of(teacher).labels


def test_exported_weights_load_as_shipped_ones(overfit, tmp_path, monkeypatch):
    overfit.to_disk(tmp_path / "trained")
    (tmp_path / "leave-alone.txt").write_text("OK", "utf-8")
    monkeypatch.setattr("scripts.common.development.read_split", lambda *_: {"sample": TEXT})
    assert (
        script(
            "weights.export", tmp_path / "trained", "unused", tmp_path, tmp_path / "weights/fast"
        )
        == 0
    )
    monkeypatch.setattr("spacy_dpr.pipeline.serialization.SHIPPED_FOLDER", tmp_path / "weights")
    nlp = spacy.blank("zh")
    assert len(nlp.add_pipe("dropped_pronouns").labels) == 26
    assert nlp.evaluate(marked_examples(nlp))["dpr_f"] == 1


def test_the_defaults_keep_within_the_limits_on_wrong_and_on_changed_lines():
    def lines(label, score, certainty, count):
        return [([Mark(0, "我")], [Mark(0, label, score, certainty)])] * count

    human = Comparison(
        lines("我", 0.9, 0.9, 10) + lines("我", 0.2, 0.9, 5) + lines("你", 0.6, 0.61, 5)
    )
    development = Development({"human": human}, {"leave-alone": Comparison([([], [])])})
    assert development.defaults() == (0.2, 0.62)
    development.written["leave-alone"] = Comparison([([], [Mark(0, "我", 0.42, 0.9)])])
    assert development.defaults() == (0.45, 0.62)


def test_muon_steps_as_torchs_does():
    torch.manual_seed(0)
    ours, theirs = (torch.nn.Parameter(torch.ones(12, 8)) for _ in range(2))
    optimizers = [
        Muon([ours], weight_decay=0.05),
        torch.optim.Muon([theirs], weight_decay=0.05, adjust_lr_fn="match_rms_adamw"),
    ]
    for _ in range(3):
        ours.grad = theirs.grad = torch.randn(12, 8)
        for optimizer in optimizers:
            optimizer.step()
    torch.testing.assert_close(1 - ours, 1 - theirs, atol=5e-5, rtol=0)
