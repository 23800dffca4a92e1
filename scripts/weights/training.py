"""The loop that trains teachers and students, with checkpoints to resume from."""

import random
from argparse import ArgumentParser
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from spacy.language import Language
from tqdm import tqdm

from scripts.common.running import optional_number
from scripts.common.runs import restore_states, save_states
from scripts.weights.batches import Batcher
from scripts.weights.learner import Learner
from scripts.weights.muon import take_step
from spacy_dpr.cli.common import note
from spacy_dpr.formats.labelled import read_labelled
from spacy_dpr.inference.conversations import predict
from spacy_dpr.pipeline.dropped_pronouns import DroppedPronouns
from spacy_dpr.pipeline.scoring import Comparison
from spacy_dpr.training.checkpoint import Checkpoint, fingerprint
from spacy_dpr.training.resume import fingerprint_of

#: A run saves a checkpoint, and is scored, this many times.
_SAVES = 8


@dataclass(frozen=True, kw_only=True)
class Schedule:
    steps: int
    #: Padded positions in a batch.
    batch: int
    learn_rate: float
    dropout: float

    def changed(self, options: Mapping[str, Any]) -> "Schedule":
        """Return a copy with the options of `add_schedule_options` that were given."""
        return replace(self, **{name: it for name, it in options.items() if it is not None})


def add_schedule_options(parser: ArgumentParser) -> None:
    parser.add_argument("--max-steps", dest="steps", type=optional_number)
    parser.add_argument("--batch", type=optional_number, help="padded characters in a batch")
    parser.add_argument("--learn-rate", type=float)
    parser.add_argument("--dropout", type=float)


def run_steps(
    component: DroppedPronouns,
    learner: Learner,
    gradients: Callable[[Batcher, range], Iterator[int]],
    schedule: Schedule,
    checkpoint: Checkpoint,
) -> Iterator[int]:
    """Train from the checkpoint on, and yield each step that is saved.

    gradients: Yields each of the steps once its gradients are there.
    """
    optimizers = learner.optimizers()
    stateful = [learner.trainable(), *optimizers]
    done = restore_states(checkpoint, stateful)
    batcher = Batcher(component, seed=done + random.getrandbits(32))
    steps = gradients(batcher, range(done + 1, schedule.steps + 1))
    learner.train()
    for step in tqdm(steps, initial=done, total=schedule.steps, mininterval=30):
        take_step(
            learner, optimizers, learn_rate=schedule.learn_rate, step=step, steps=schedule.steps
        )
        if step % max(schedule.steps // _SAVES, 100) == 0 or step == schedule.steps:
            save_states(checkpoint, step, stateful)
            learner.eval()
            yield step
            learner.train()
    learner.eval()


def train_to_disk(
    nlp: Language,
    train: Callable[[Checkpoint], Iterator[int]],
    output: Path,
    *,
    inputs: tuple[str | Path, ...],
) -> None:
    """Train a pipeline and save it, with its development scores at each checkpoint.

    inputs: What the run depends on, besides the pipeline's config and the corpus that it names.
    """
    config = nlp.config.interpolate()
    identity = fingerprint(fingerprint_of(config), *inputs)
    checkpoint = Checkpoint(output.with_suffix(".checkpoint"), identity)
    dev = read_labelled(Path(config["paths"]["dev"]))
    for step in train(checkpoint):
        tally = Comparison.of(dev, predict(nlp, dev)).tally()
        note(f"step {step}: F {tally.f:.1%}, found {tally.found:.1%}, wrong {tally.wrong:.1%}")
    output.parent.mkdir(parents=True, exist_ok=True)
    nlp.to_disk(output)
    checkpoint.remove()
