"""Training the fast encoder on a teacher's lessons."""

import hashlib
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

from scripts.common.running import script_parser
from scripts.weights.teach import FEATURES, TeacherOutput, read_teacher_outputs
from spacy_dpr.architectures.batching import Batch, DocWindow, group_by_length
from spacy_dpr.architectures.model import head_of
from spacy_dpr.architectures.plan import InferencePlan
from spacy_dpr.architectures.spec import spec_of
from spacy_dpr.architectures.torch_layer import device_of, has_native_bfloat16, network_of
from spacy_dpr.cli.common import add_training_arguments, dispatch
from spacy_dpr.errors import InputError
from spacy_dpr.formats.atomic import atomic_path
from spacy_dpr.pipeline.dropped_pronouns import DroppedPronouns
from spacy_dpr.pipeline.loading import component_of, load_pipeline, use_gpu
from spacy_dpr.training.resume import config_overrides


@dataclass(frozen=True)
class DistillationConfig:
    steps: int
    #: Padded positions in a step.
    batch: int = 2560
    learn_rate: float = 0.003
    dropout: float = 0.06
    no_speakers: float = 0.3
    #: Distillation temperature. Softened scores say who is meant even where no mark is due.
    temperature: float = 2.5
    #: The weight of matching the teacher's states.
    features: float = 0.3


def _without_speakers(item: DocWindow) -> DocWindow:
    silent = np.zeros_like(item.transcript.speakers)
    return item._replace(transcript=replace(item.transcript, speakers=silent))


def _batches(items: list[DocWindow], recipe: DistillationConfig) -> Iterator[Batch]:
    for epoch in count():
        rng = random.Random(epoch)
        groups = list(group_by_length(rng.sample(items, len(items)), recipe.batch))
        for group in rng.sample(groups, len(groups)):
            drawn = (rng.random() < recipe.no_speakers for _ in group)
            yield Batch(
                [],
                [
                    _without_speakers(item) if hide else item
                    for item, hide in zip(group, drawn, strict=True)
                ],
            )


def _divergence(student: Tensor, teacher: Tensor, temperature: float) -> Tensor:
    predicted, target = ((scores / temperature).log_softmax(-1) for scores in (student, teacher))
    return temperature * functional.kl_div(
        predicted, target, log_target=True, reduction="batchmean"
    )


def distil(
    student: DroppedPronouns,
    lessons: Sequence[TeacherOutput],
    recipe: DistillationConfig,
    checkpoint: Path,
) -> None:
    """Fit the student's encoder and MLP to the lessons, going on from `checkpoint` if it exists."""
    layer = student.model.get_ref("encoder")
    encoder, head = map(network_of, student.model.layers)
    device = device_of(layer)
    probe = nn.Linear(head.hidden.in_features, FEATURES, device=device)
    modules = nn.ModuleList([encoder, head, probe]).train()
    encoder.dropout.p, head.dropout.p = recipe.dropout, 0.0

    matrices = [layer.weight for layer in encoder.modules() if isinstance(layer, nn.Linear)]
    others = [
        parameter
        for parameter in modules.parameters()
        if all(parameter is not one for one in matrices)
    ]
    optimizers = [
        torch.optim.Muon(matrices, weight_decay=0.05, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(others, betas=(0.9, 0.98), weight_decay=0.02, fused=True),
    ]
    stateful: list[nn.Module | torch.optim.Optimizer] = [modules, *optimizers]
    done = 0
    if checkpoint.exists():
        done, states = torch.load(checkpoint, map_location=device, weights_only=True)
        for part, state in zip(stateful, states, strict=True):
            part.load_state_dict(state)

    items = InferencePlan.of(student.model).windows(
        {i: lesson.transcript for i, lesson in enumerate(lessons)}
    )
    batches = islice(_batches(items, recipe), done, recipe.steps)
    progress = tqdm(batches, initial=done, total=recipe.steps, mininterval=10)
    for step, batch in enumerate(progress, done + 1):
        ranges = list(zip(batch.items, batch.slot_ranges, strict=True))
        targets = torch.cat([lessons[item.doc].emissions[slots] for item, slots in ranges])
        features = torch.cat([lessons[item.doc].features[slots] for item, slots in ranges])
        targets, features = targets.to(device).float(), features.to(device).float()
        rows = batch.rows(device, causal_share=spec_of(layer).causal_share)
        with torch.autocast(device.type, torch.bfloat16, enabled=has_native_bfloat16(device)):
            vectors = encoder(rows).float()
        emissions = head.emissions(vectors, batch.slot_kinds(device))
        # The teacher's states matter less and less, and its labels as much as ever.
        remaining = 1 - (step - 1) / recipe.steps
        divergence = _divergence(emissions, targets, 1.0)
        loss = (
            divergence
            + _divergence(emissions, targets, recipe.temperature)
            + recipe.features * remaining * functional.mse_loss(probe(vectors), features)
        )
        loss.backward()
        nn.utils.clip_grad_norm_(modules.parameters(), 1.0)
        for optimizer in optimizers:
            optimizer.param_groups[0]["lr"] = recipe.learn_rate * min(step / 50, 1, remaining / 0.7)
            optimizer.step()
            optimizer.zero_grad()
        progress.set_postfix(divergence=f"{divergence.item():.4f}", refresh=False)
        if step % 250 == 0 or step == recipe.steps:
            with atomic_path(checkpoint) as temporary:
                torch.save((step, [part.state_dict() for part in stateful]), temporary)


def distil_student(
    config: Path,
    corpus: Path,
    output: Path,
    settings: list[str],
    teacher_path: str,
    lessons: Path,
    steps: int,
    features: float,
    gpu_id: int,
) -> None:
    """Train the fast encoder on the lessons. It takes the teacher's labels and transitions."""
    use_gpu(gpu_id)
    teacher = component_of(load_pipeline(teacher_path))
    filled = load_config(config, overrides=config_overrides(corpus, settings), interpolate=False)
    filled["initialize"]["components"][teacher.name]["labels"] = list(teacher.labels)
    nlp = init_nlp(filled, use_gpu=gpu_id)
    student = component_of(nlp)
    if extra := set(student.labels) - set(teacher.labels):
        raise InputError(f"{corpus}: has labels that the teacher lacks: {' '.join(extra)}")
    student.cfg["labels"] = list(teacher.labels)  # a fine-tuned teacher has its newest ones last
    teacher_head, student_head = (
        network_of(head_of(component.model)) for component in (teacher, student)
    )
    student_head.gcrf.load_state_dict(teacher_head.gcrf.state_dict())

    recipe = DistillationConfig(steps=steps, features=features)
    run = repr((recipe, filled.to_str(), sorted(path.name for path in lessons.glob("*.pt"))))
    checkpoint = output.with_name(
        f"{output.name}-{hashlib.sha256(run.encode()).hexdigest()[:12]}.pt"
    )
    distil(student, list(read_teacher_outputs(lessons)), recipe, checkpoint)
    nlp.to_disk(output)
    checkpoint.unlink()


def main(argv: Sequence[str] | None = None) -> int:
    parser = script_parser(distil_student)
    add_training_arguments(parser)
    parser.add_argument("--teacher", dest="teacher_path", required=True)
    parser.add_argument("--lessons", type=Path, required=True)
    parser.add_argument("--steps", type=int, required=True)
    parser.add_argument("--features", type=float, default=DistillationConfig.features)
    return dispatch(parser, argv)


if __name__ == "__main__":
    raise SystemExit(main())
