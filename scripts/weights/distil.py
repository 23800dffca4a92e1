"""Training the fast encoder on a teacher's outputs, and on the corpus's lone lines."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count, islice
from pathlib import Path

import numpy as np
import torch
from spacy.training.initialize import init_nlp
from spacy.util import load_config
from torch import Tensor, nn
from torch.nn import functional
from tqdm import tqdm

from scripts.common.running import add_max_steps, script_parser
from scripts.common.runs import restore_states, save_states
from scripts.weights.muon import muon_and_adamw, take_step
from scripts.weights.teach import FEATURES, TeacherOutput, read_teacher_outputs, shards_in
from spacy_dpr.architectures.batching import Batch, DocWindow, group_by_length
from spacy_dpr.architectures.model import head_of
from spacy_dpr.architectures.plan import InferencePlan
from spacy_dpr.architectures.spec import spec_of
from spacy_dpr.architectures.torch_layer import device_of, has_native_bfloat16, network_of
from spacy_dpr.cli.common import add_training_arguments, dispatch_step, note
from spacy_dpr.errors import InputError
from spacy_dpr.formats.labelled import read_labelled
from spacy_dpr.inference.conversations import predict
from spacy_dpr.pipeline.dropped_pronouns import DroppedPronouns
from spacy_dpr.pipeline.gold import Gold, allowed_labels
from spacy_dpr.pipeline.loading import component_of, load_pipeline, use_gpu
from spacy_dpr.pipeline.scoring import Comparison
from spacy_dpr.text.conversation import Conversation, flatten
from spacy_dpr.text.transcript import by_character
from spacy_dpr.training.augmentation import Augmentation
from spacy_dpr.training.checkpoint import Checkpoint, fingerprint
from spacy_dpr.training.reader import EXCERPT_SIZE, endless_excerpts
from spacy_dpr.training.resume import config_overrides, fingerprint_of

_SAVE_EVERY = 1000
#: Excerpts of the corpus are drawn this many at a time, and grouped by length.
_POOL = 2048
#: A conversation of one utterance and up to this many characters is a lone line.
_LONE_LINE = 32


@dataclass(frozen=True)
class DistillationConfig:
    steps: int = 8000
    #: Padded positions in a step's batch of the teacher's outputs.
    batch: int = 2560
    #: The same for a batch of the corpus's lone lines, with their own labels. Titles and menus are
    #: among them, and are so few of its characters that the student would seldom meet one.
    lone_batch: int = 256
    learn_rate: float = 0.002
    dropout: float = 0.06
    no_speakers: float = 0.3
    #: Distillation temperature. Softened scores say who is meant even where no mark is due.
    temperature: float = 2.5
    #: The weights of matching the teacher's states, and whom it names at the likelier places.
    features: float = 0.3
    naming: float = 1.0


def _shuffled_groups(
    windows: list[DocWindow], budget: int, rng: random.Random
) -> list[list[DocWindow]]:
    groups = list(group_by_length(rng.sample(windows, len(windows)), budget, evenly=False))
    return rng.sample(groups, len(groups))


def _without_speakers(window: DocWindow) -> DocWindow:
    silent = np.zeros_like(window.transcript.speakers)
    return window._replace(transcript=replace(window.transcript, speakers=silent))


def _teacher_batches(
    plan: InferencePlan, outputs: Sequence[TeacherOutput], config: DistillationConfig
) -> Iterator[Batch]:
    windows = plan.windows({index: output.transcript for index, output in enumerate(outputs)})
    for rng in map(random.Random, count()):
        for group in _shuffled_groups(windows, config.batch, rng):
            yield Batch(
                [],
                [
                    _without_speakers(window) if rng.random() < config.no_speakers else window
                    for window in group
                ],
            )


def _gold_batches(
    plan: InferencePlan,
    corpus: Sequence[Conversation],
    labels: Sequence[str],
    *,
    budget: int,
    no_speakers: float,
    seed: int,
) -> Iterator[tuple[Batch, np.ndarray]]:
    """Yield batches of the corpus with their allowed labels, augmented anew in each epoch."""
    rng, augmentation = random.Random(seed), Augmentation(no_speakers, 0.2, 0.2)
    stream = endless_excerpts(corpus, EXCERPT_SIZE, augmentation, rng)
    while True:
        transcripts, allowed = {}, {}
        for index, excerpt in enumerate(islice(stream, min(_POOL, len(corpus)))):
            text, marks = flatten(excerpt)
            transcripts[index] = by_character(text)
            allowed[index] = allowed_labels(
                Gold(marks, excerpt.supervision), transcripts[index].offsets, labels
            )
        for group in _shuffled_groups(plan.windows(transcripts), budget, rng):
            batch = Batch([], group)
            ranges = zip(group, batch.slot_ranges, strict=True)
            yield batch, np.concatenate([allowed[window.doc][slots] for window, slots in ranges])


def _divergence(student: Tensor, teacher: Tensor, temperature: float) -> Tensor:
    predicted, target = ((logits / temperature).log_softmax(-1) for logits in (student, teacher))
    return temperature * functional.kl_div(
        predicted, target, log_target=True, reduction="batchmean"
    )


def _naming_divergence(student: Tensor, teacher: Tensor) -> Tensor:
    """Compare who is meant. The square root lets doubtful places teach that too."""
    predicted, target = (logits[:, 1:].log_softmax(-1) for logits in (student, teacher))
    divergences = functional.kl_div(predicted, target, log_target=True, reduction="none").sum(-1)
    return (divergences * (teacher[:, 1:].logsumexp(-1) / 2).exp()).mean()


class _Student(nn.Module):
    """A component's networks with their two losses, each scaled to one slot of a full batch."""

    def __init__(self, component: DroppedPronouns, config: DistillationConfig) -> None:
        super().__init__()
        layer = component.model.get_ref("encoder")
        self.encoder, self.head = network_of(layer), network_of(head_of(component.model))
        self.device, self.causal_share = device_of(layer), spec_of(layer).causal_share
        self.probe = nn.Linear(self.head.settings["width"], FEATURES, device=self.device)
        self.labels, self.graph, self.config = (
            component.labels,
            component.model.attrs["shape"],
            config,
        )
        self.encoder.set_dropout(config.dropout)
        self.head.set_dropout(0.0)

    def _encode(self, batch: Batch) -> Tensor:
        rows = batch.rows(self.device, causal_share=self.causal_share)
        with torch.autocast(self.device.type, torch.bfloat16, has_native_bfloat16(self.device)):
            return self.encoder(rows).float()

    def teacher_loss(
        self, batch: Batch, outputs: Sequence[TeacherOutput], feature_weight: float
    ) -> Tensor:
        ranges = [
            (outputs[window.doc], slots)
            for window, slots in zip(batch.items, batch.slot_ranges, strict=True)
        ]
        targets = torch.cat([output.emissions[slots] for output, slots in ranges])
        features = torch.cat([output.features[slots] for output, slots in ranges])
        targets, features = targets.to(self.device).float(), features.to(self.device).float()
        vectors = self._encode(batch)
        emissions = self.head.emissions(vectors, batch.slot_kinds(self.device))
        return (
            _divergence(emissions, targets, 1.0)
            + _divergence(emissions, targets, self.config.temperature)
            + self.config.naming * _naming_divergence(emissions, targets)
            + feature_weight * functional.mse_loss(self.probe(vectors), features)
        )

    def gold_loss(self, batch: Batch, allowed: np.ndarray) -> Tensor:
        graph = self.graph
        loss = self.head(
            self._encode(batch),
            kinds=batch.slot_kinds(self.device),
            forest=batch.forest(
                self.device, labels=self.labels, chains=graph.chains, refine=graph.refine
            ),
            allowed=torch.as_tensor(allowed, device=self.device),
            naming=graph.naming,
        )
        return loss[0] / self.config.batch

    def optimizers(self) -> list[torch.optim.Optimizer]:
        """Return the optimizers of all but the GCRF."""
        fixed = set(map(id, self.head.gcrf.parameters()))
        return muon_and_adamw(self.encoder, (it for it in self.parameters() if id(it) not in fixed))


def distil(
    component: DroppedPronouns,
    outputs: Sequence[TeacherOutput],
    corpus: Sequence[Conversation],
    config: DistillationConfig,
    checkpoint: Checkpoint,
) -> Iterator[int]:
    """Train the encoder and the MLP from the checkpoint on. Yield each step that is saved."""
    student = _Student(component, config)
    optimizers = student.optimizers()
    stateful = [student, *optimizers]
    done = restore_states(checkpoint, stateful)

    plan = InferencePlan.of(component.model)
    batches = islice(_teacher_batches(plan, outputs, config), done, config.steps)
    lone = [talk for talk in corpus if len(talk.utterances) == 1 and talk.size <= _LONE_LINE]
    lone_batches = _gold_batches(
        plan,
        lone,
        component.labels,
        budget=config.lone_batch,
        no_speakers=config.no_speakers,
        seed=done,
    )
    for step, batch in enumerate(
        tqdm(batches, initial=done, total=config.steps, mininterval=30), done + 1
    ):
        # The teacher's states matter less and less, and its labels as much as ever.
        remaining = 1 - (step - 1) / config.steps
        student.train()
        student.teacher_loss(batch, outputs, config.features * remaining).backward()
        if lone:
            student.gold_loss(*next(lone_batches)).backward()
        take_step(student, optimizers, learn_rate=config.learn_rate, step=step, steps=config.steps)
        if step % _SAVE_EVERY == 0 or step == config.steps:
            save_states(checkpoint, step, stateful)
            yield step


def distil_student(
    config: Path,
    corpus: Path,
    output: Path,
    settings: list[str],
    teacher_path: str,
    teacher_outputs: Path,
    max_steps: int | None,
    learn_rate: float,
    gpu_id: int,
) -> None:
    """Train the fast encoder. It takes the teacher's labels and transitions."""
    use_gpu(gpu_id)
    teacher = component_of(load_pipeline(teacher_path))
    filled = load_config(config, overrides=config_overrides(corpus, settings), interpolate=False)
    initialize = filled["initialize"]["components"][teacher.name]
    initialize["labels"] = list(teacher.labels)
    nlp = init_nlp(filled, use_gpu=gpu_id)
    student = component_of(nlp)
    if extra := set(student.labels) - set(teacher.labels):
        raise InputError(f"{corpus}: has labels that the teacher lacks: {' '.join(extra)}")
    if initialize.get("source") and student.labels != teacher.labels:
        raise InputError(f"{initialize['source']}: its labels are not the teacher's, in order")
    student.cfg["labels"] = list(teacher.labels)  # a fine-tuned teacher has its newest ones last
    transitions = network_of(head_of(teacher.model)).gcrf.state_dict()
    network_of(head_of(student.model)).gcrf.load_state_dict(transitions)

    recipe = DistillationConfig(max_steps or DistillationConfig.steps, learn_rate=learn_rate)
    inputs = (
        repr(recipe),
        fingerprint_of(filled.interpolate()),
        shards_in(teacher_outputs)[-1].fingerprint,
    )
    checkpoint = Checkpoint(output.with_suffix(".checkpoint"), fingerprint(*inputs))
    train, dev = (read_labelled(corpus / f"{split}.spacy") for split in ("train", "dev"))
    for step in distil(
        student, list(read_teacher_outputs(teacher_outputs)), train, recipe, checkpoint
    ):
        tally = Comparison.of(dev, predict(nlp, dev)).tally()
        note(f"step {step}: F {tally.f:.1%}, found {tally.found:.1%}, wrong {tally.wrong:.1%}")
    nlp.to_disk(output)
    checkpoint.remove()


def main(argv: Sequence[str] | None = None) -> int:
    parser = script_parser(distil_student)
    add_training_arguments(parser)
    parser.add_argument("--teacher", dest="teacher_path", required=True)
    parser.add_argument("--teacher-outputs", type=Path, required=True)
    parser.add_argument("--learn-rate", type=float, default=DistillationConfig.learn_rate)
    add_max_steps(parser)
    return dispatch_step(parser, argv)


if __name__ == "__main__":
    raise SystemExit(main())
