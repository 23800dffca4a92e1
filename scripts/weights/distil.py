"""Training a student on its teacher's outputs, and on the corpus's lone lines."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import torch
from spacy.language import Language
from spacy.util import load_config
from thinc.api import Config

from scripts.common.running import script_parser
from scripts.weights.batches import Batcher, lone_lines
from scripts.weights.learner import Learner, new_pipeline
from scripts.weights.teach import TeacherOutputs, read_teacher_outputs, shards_in
from scripts.weights.training import Schedule, add_schedule_options, run_steps, train_to_disk
from spacy_dpr.architectures.model import head_of
from spacy_dpr.architectures.torch_layer import network_of
from spacy_dpr.cli.common import add_training_arguments, dispatch_step
from spacy_dpr.errors import InputError
from spacy_dpr.formats.labelled import read_labelled
from spacy_dpr.pipeline.dropped_pronouns import NAME, DroppedPronouns
from spacy_dpr.pipeline.loading import component_of, load_pipeline, use_gpu
from spacy_dpr.text.conversation import Conversation
from spacy_dpr.training.augmentation import Augmentation
from spacy_dpr.training.checkpoint import Checkpoint
from spacy_dpr.training.resume import config_overrides

_SCHEDULE = Schedule(steps=12000, batch=2560, learn_rate=0.002, dropout=0.06)
_AUGMENTATION = Augmentation(0.3, 0.2, 0.2)
#: The size of each step's batch of lone lines, against that of the teacher's outputs.
_LONE_SHARE = 0.1
#: The weight of matching the teacher's states, at the start.
_FEATURE_WEIGHT = 0.3


def distil(
    component: DroppedPronouns,
    outputs: TeacherOutputs,
    corpus: Sequence[Conversation],
    schedule: Schedule,
    checkpoint: Checkpoint,
) -> Iterator[int]:
    """Train all but the GCRF from the checkpoint on. Yield each step that is saved."""
    learner = Learner(component, schedule.dropout, fixed_gcrf=True)
    lone = lone_lines(corpus)
    emissions, features = outputs.emissions.to(learner.device), outputs.features.to(learner.device)

    def gradients(batcher: Batcher, steps: range) -> Iterator[int]:
        taught = batcher.taught(
            outputs.texts, outputs.starts, schedule.batch, _AUGMENTATION.no_speakers
        )
        alone = batcher.gold(lone, int(_LONE_SHARE * schedule.batch), _AUGMENTATION)
        for step, batch in zip(steps, taught, strict=False):
            rows = torch.as_tensor(batch.targets, device=learner.device)
            # The teacher's states matter less and less, and its labels as much as ever.
            weight = _FEATURE_WEIGHT * (1 - (step - 1) / schedule.steps)
            loss = learner.teacher_loss(
                batch, emissions[rows].float(), features[rows].float(), weight
            )
            if lone:
                loss = loss + learner.gold_loss(next(alone))
            (loss / schedule.batch).backward()
            yield step

    return run_steps(component, learner, gradients, schedule, checkpoint)


def new_student(
    config: Config, teacher: DroppedPronouns, corpus: Sequence[Conversation]
) -> Language:
    """Return a pipeline with the teacher's labels and transitions."""
    labels = teacher.labels
    nlp = new_pipeline(config, labels, corpus)
    student = component_of(nlp)
    source = config["initialize"]["components"][NAME].get("source")
    if source and student.labels != labels:
        raise InputError(f"{source}: its labels are not the teacher's, in order")
    student.cfg["labels"] = list(labels)  # a fine-tuned teacher has its newest ones last
    ours, theirs = (network_of(head_of(each.model)).gcrf for each in (student, teacher))
    ours.load_state_dict(theirs.state_dict())
    return nlp


def distil_student(
    config: Path,
    corpus: Path,
    output: Path,
    settings: list[str],
    teacher: str,
    teacher_outputs: Path,
    gpu_id: int,
    **options: float | None,
) -> None:
    """Train a student. Run it again after an interruption to go on."""
    use_gpu(gpu_id)
    filled = load_config(config, overrides=config_overrides(corpus, settings), interpolate=False)
    schedule, train = _SCHEDULE.changed(options), read_labelled(corpus / "train.spacy")
    nlp = new_student(filled, component_of(load_pipeline(teacher)), train)
    outputs = read_teacher_outputs(teacher_outputs)
    train_to_disk(
        nlp,
        lambda checkpoint: distil(component_of(nlp), outputs, train, schedule, checkpoint),
        output,
        inputs=(repr(schedule), shards_in(teacher_outputs)[-1].fingerprint),
    )


def main(argv: Sequence[str] | None = None) -> int:
    parser = script_parser(distil_student)
    add_training_arguments(parser)
    parser.add_argument("--teacher", required=True)
    parser.add_argument("--teacher-outputs", type=Path, required=True)
    add_schedule_options(parser)
    return dispatch_step(parser, argv)


if __name__ == "__main__":
    raise SystemExit(main())
