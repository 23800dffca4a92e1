"""The project's steps that make weights."""

import hashlib
import random
from argparse import Namespace
from pathlib import Path
from typing import Any

import srsly
from spacy.training.initialize import init_nlp
from spacy.util import load_config

from ..corpus import mzprt
from ..corpus.augmentation import Augmentation
from ..corpus.stream import excerpts
from ..distillation.lessons import read_lessons, record_lessons
from ..distillation.student import Recipe, distil
from ..errors import InputError
from ..evaluation import THRESHOLDS, Comparison, best_threshold
from ..formats.files import write_bytes
from ..formats.labelled import read_labelled
from ..labels import LABELS
from ..pipelines import component_of, load_pipeline, predict, tune_threshold, use_gpu
from ..storage import model_config
from ..training import train_resumably
from ..wrapping import blend, network_of, round_to_half
from .common import AddCommand, note


def _overrides(args: Namespace) -> dict[str, Any]:
    """Read `section.key=value` settings. An empty value leaves the config's own."""
    overrides = {
        "paths.train": str(args.corpus / "train.spacy"),
        "paths.dev": str(args.corpus / "dev.spacy"),
    }
    for setting in args.set:
        key, _, value = setting.partition("=")
        if value:
            try:
                overrides[key] = srsly.json_loads(value)
            except ValueError:
                overrides[key] = value
    return overrides


def train(args: Namespace) -> None:
    """Train a pipeline. Run it again after an interruption to go on."""
    train_resumably(args.config, args.output, overrides=_overrides(args), gpu_id=args.gpu_id)


def teach(args: Namespace) -> None:
    """Record a teacher's reading of text, some of whose pronouns and punctuation are deleted."""
    use_gpu(args.gpu_id)
    teacher = component_of(load_pipeline(args.teacher))
    rng, augmentation = random.Random(0), Augmentation(0.0, 0.15, 0.3)
    conversations = [each for path in args.text for each in read_labelled(path)]
    parts = [part for each in conversations for part in excerpts(each, 248, rng)]
    rng.shuffle(parts)
    record_lessons(
        teacher, [augmentation.apply(part, rng, teacher.labels) for part in parts], args.output
    )


def distil_student(args: Namespace) -> None:
    """Train the fast encoder on the lessons. It takes the teacher's labels and transitions."""
    use_gpu(args.gpu_id)
    teacher = component_of(load_pipeline(args.teacher))
    config = load_config(args.config, overrides=_overrides(args), interpolate=False)
    config["initialize"]["components"][teacher.name]["labels"] = list(teacher.labels)
    nlp = init_nlp(config, use_gpu=args.gpu_id)
    student = component_of(nlp)
    if extra := set(student.labels) - set(teacher.labels):
        raise InputError(f"{args.corpus}: has labels that the teacher lacks: {' '.join(extra)}")
    student.cfg["labels"] = list(teacher.labels)  # a fine-tuned teacher has its newest ones last
    teacher_head, student_head = (network_of(each.model.layers[-1]) for each in (teacher, student))
    student_head.gcrf.load_state_dict(teacher_head.gcrf.state_dict())

    recipe = Recipe(steps=args.steps, features=args.features)
    run = repr((recipe, config.to_str(), sorted(path.name for path in args.lessons.glob("*.pt"))))
    checkpoint = args.output.with_name(
        f"{args.output.name}-{hashlib.sha256(run.encode()).hexdigest()[:12]}.pt"
    )
    distil(student, list(read_lessons(args.lessons)), recipe, checkpoint)
    nlp.to_disk(args.output)
    checkpoint.unlink()


def tune(args: Namespace) -> None:
    """Store the threshold with the best F on development data in a pipeline."""
    use_gpu(args.gpu_id)
    nlp = load_pipeline(args.pipeline)
    component = component_of(nlp)
    component.cfg["threshold"] = tune_threshold(nlp, read_labelled(args.dev))
    note(f"threshold: {component.cfg['threshold']}")
    write_bytes(args.pipeline / component.name / "cfg", component.parts()["cfg"])


def export(args: Namespace) -> None:
    """Write a pipeline's component as shipped weights: in float16, with its model's config.

    The weights are blended with an earlier stage's, which keeps some of what the last one lost.
    The threshold is tuned on the human-labelled development files.
    """
    nlp = load_pipeline(args.pipeline, threshold=THRESHOLDS[0])
    component = component_of(nlp)
    model = component.cfg.get("model") or model_config(args.pipeline / component.name) or {}
    if "embeddings_from" in model["encoder"]:
        model["encoder"]["embeddings_from"] = None  # or training afresh would need a download
    earlier = component_of(load_pipeline(args.earlier))
    for label in (*component.labels, *LABELS):
        component.add_label(label)
        earlier.add_label(label)
    if earlier.labels != component.labels:
        raise InputError(f"{args.earlier}: is not an earlier stage of {args.pipeline}")
    blend(component.model, earlier.model, args.share)
    biases = network_of(component.model.layers[-1]).output.bias.data
    for label, amount in args.lower:
        biases[1 + component.labels.index(label)] -= float(amount)
    round_to_half(component.model)
    component.from_bytes(component.to_bytes())  # merges the blended adapters
    component.cfg["model"] = model
    domains = mzprt.read_split(args.public, "dev").values()
    component.cfg["threshold"] = best_threshold(
        [Comparison.of(gold, predict(nlp, gold)) for gold in domains]
    )
    for name, data in component.parts().items():
        write_bytes(args.output / name, data)


def add_to(add: AddCommand) -> None:
    training, teaching = add("train", train), add("teach", teach)
    distilling, tuning, exporting = (
        add("distil", distil_student),
        add("tune", tune),
        add("export", export),
    )
    for parser in (training, distilling):
        parser.add_argument("config", type=Path)
        parser.add_argument("corpus", type=Path, help="holds train.spacy and dev.spacy")
        parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    for parser in (teaching, distilling):
        parser.add_argument("--teacher", required=True)
    teaching.add_argument("--text", type=Path, nargs="+", required=True)
    distilling.add_argument("--lessons", type=Path, required=True)
    distilling.add_argument("--steps", type=int, required=True)
    distilling.add_argument("--features", type=float, default=Recipe.features)
    for parser in (tuning, exporting):
        parser.add_argument("pipeline", type=Path)
    exporting.add_argument("--earlier", required=True)
    exporting.add_argument("--share", type=float, required=True)
    exporting.add_argument(
        "--lower", nargs=2, action="append", default=[], help="a label, and what its score loses"
    )
    exporting.add_argument("public", type=Path)
    tuning.add_argument("dev", type=Path)
    for parser in (training, teaching, distilling, tuning):
        parser.add_argument("--gpu-id", type=int, default=-1)
    for parser in (training, teaching, distilling, exporting):
        parser.add_argument("output", type=Path)
