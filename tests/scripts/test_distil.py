import pytest
import spacy
import torch
from support import MARKED, ROOT, TINY, fit, marked_examples, new_pipeline, script

from scripts.weights import distil as student
from scripts.weights import teach as lessons
from spacy_dpr.architectures.model import head_of
from spacy_dpr.architectures.torch_layer import network_of
from spacy_dpr.formats import marked
from spacy_dpr.formats.labelled import write_labelled

TEXT = list(marked.parse(MARKED, "sample"))


@pytest.fixture(scope="module")
def folder(overfit, tmp_path_factory):
    path = tmp_path_factory.mktemp("lessons")
    lessons.cache_teacher_outputs(overfit.get_pipe("dropped_pronouns"), TEXT, path)
    return path


def new_student(teacher):
    nlp = new_pipeline(TINY)
    fit(nlp, marked_examples(nlp), steps=0)
    heads = (
        network_of(head_of(each.get_pipe("dropped_pronouns").model)) for each in (nlp, teacher)
    )
    next(heads).gcrf.load_state_dict(next(heads).gcrf.state_dict())
    return nlp


def test_the_student_learns_the_teachers_labels(overfit, folder, tmp_path):
    nlp, recipe = (
        new_student(overfit),
        student.DistillationConfig(steps=150, learn_rate=0.02, no_speakers=0, dropout=0),
    )
    student.distil(
        nlp.get_pipe("dropped_pronouns"),
        list(lessons.read_teacher_outputs(folder)),
        recipe,
        tmp_path / "state.pt",
    )
    assert nlp.evaluate(marked_examples(nlp))["dpr_f"] == 1

    resumed = new_student(overfit)
    student.distil(
        resumed.get_pipe("dropped_pronouns"),
        list(lessons.read_teacher_outputs(folder)),
        recipe,
        tmp_path / "state.pt",
    )
    encoders = (
        network_of(each.get_pipe("dropped_pronouns").model.get_ref("encoder"))
        for each in (nlp, resumed)
    )
    torch.testing.assert_close(*(encoder.state_dict() for encoder in encoders))


def test_finished_shards_are_not_redone(overfit, folder, monkeypatch):
    monkeypatch.setattr(lessons, "_read", None)
    lessons.cache_teacher_outputs(overfit.get_pipe("dropped_pronouns"), TEXT, folder)
    assert len(list(lessons.read_teacher_outputs(folder))) == len(TEXT)


def test_the_student_takes_the_labels_in_a_fine_tuned_teachers_order(overfit, tmp_path):
    overfit.to_disk(tmp_path / "teacher")
    teacher = spacy.load(tmp_path / "teacher")
    pipe = teacher.get_pipe("dropped_pronouns")
    pipe.add_label("他")
    teacher.to_disk(tmp_path / "teacher")
    lessons.cache_teacher_outputs(pipe, TEXT, tmp_path / "lessons")
    for split in ("train", "dev"):
        write_labelled(tmp_path / f"{split}.spacy", TEXT)
    arguments = [ROOT / "configs/fast.cfg", tmp_path, tmp_path / "student", "--steps", 1]
    arguments += ["--teacher", tmp_path / "teacher", "--lessons", tmp_path / "lessons"]
    assert script("weights.distil", *arguments) == 0
    assert spacy.load(tmp_path / "student").get_pipe("dropped_pronouns").labels == pipe.labels


def test_exported_weights_load_as_shipped_ones(overfit, tmp_path, monkeypatch):
    overfit.to_disk(tmp_path / "trained")
    monkeypatch.setattr("scripts.weights.export.read_split", lambda *_: {"sample": TEXT})
    arguments = [tmp_path / "trained", "unused", tmp_path / "weights/fast"]
    arguments += ["--earlier", tmp_path / "trained", "--share", 0.5]
    assert script("weights.export", *arguments) == 0
    monkeypatch.setattr("spacy_dpr.pipeline.serialization.SHIPPED_FOLDER", tmp_path / "weights")
    nlp = spacy.blank("zh")
    assert len(nlp.add_pipe("dropped_pronouns").labels) == 26
    assert nlp.evaluate(marked_examples(nlp))["dpr_f"] == 1
