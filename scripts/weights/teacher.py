"""Training a teacher on the labelled corpus, and on the written pronouns of open text."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from spacy.util import load_config

from scripts.common.running import script_parser
from scripts.weights.batches import Batcher, lone_lines
from scripts.weights.learner import Learner, new_pipeline
from scripts.weights.training import Schedule, add_schedule_options, run_steps, train_to_disk
from spacy_dpr.cli.common import add_training_arguments, dispatch_step
from spacy_dpr.formats.labelled import read_labelled
from spacy_dpr.pipeline.dropped_pronouns import DroppedPronouns
from spacy_dpr.pipeline.loading import component_of, use_gpu
from spacy_dpr.text.conversation import Conversation
from spacy_dpr.text.labels import LABELS
from spacy_dpr.training.augmentation import Augmentation
from spacy_dpr.training.checkpoint import Checkpoint
from spacy_dpr.training.resume import config_overrides

_SCHEDULE = Schedule(steps=4000, batch=1536, learn_rate=0.0003, dropout=0.0)
_ON_CORPUS, _ON_OPEN_TEXT = Augmentation(0.4, 0.2, 0.2), Augmentation(0.4, 0.2, 0.4)
#: The sizes of each step's batches of open text and of lone lines, against that of the corpus.
_OPEN_SHARE, _LONE_SHARE = 0.5, 0.25


def fit_teacher(
    component: DroppedPronouns,
    corpus: Sequence[Conversation],
    open_text: Sequence[Conversation],
    schedule: Schedule,
    checkpoint: Checkpoint,
) -> Iterator[int]:
    """Train from the checkpoint on. Yield each step that is saved."""
    learner, lone = Learner(component, schedule.dropout), lone_lines(corpus)

    def gradients(batcher: Batcher, steps: range) -> Iterator[int]:
        labelled = batcher.gold(corpus, schedule.batch, _ON_CORPUS)
        unlabelled = batcher.gold(open_text, int(_OPEN_SHARE * schedule.batch), _ON_OPEN_TEXT)
        alone = batcher.gold(lone, int(_LONE_SHARE * schedule.batch), _ON_CORPUS)
        for step in steps:
            (learner.gold_loss(next(labelled)) / schedule.batch).backward()
            if open_text:
                (learner.gold_loss(next(unlabelled), places=False) / schedule.batch).backward()
            if lone:
                (learner.gold_loss(next(alone), naming_pass=False) / schedule.batch).backward()
            yield step

    return run_steps(component, learner, gradients, schedule, checkpoint)


def train_teacher(
    config: Path,
    corpus: Path,
    output: Path,
    settings: list[str],
    open_text: Path | None,
    gpu_id: int,
    **options: float | None,
) -> None:
    """Train a teacher. Run it again after an interruption to go on."""
    use_gpu(gpu_id)
    filled = load_config(config, overrides=config_overrides(corpus, settings), interpolate=False)
    schedule = _SCHEDULE.changed(options)
    train = read_labelled(corpus / "train.spacy")
    unlabelled = read_labelled(open_text) if open_text else []
    nlp = new_pipeline(filled, LABELS, train)
    train_to_disk(
        nlp,
        lambda checkpoint: fit_teacher(component_of(nlp), train, unlabelled, schedule, checkpoint),
        output,
        inputs=(repr(schedule), open_text or ""),
    )


def main(argv: Sequence[str] | None = None) -> int:
    parser = script_parser(train_teacher)
    add_training_arguments(parser)
    parser.add_argument("--open-text", type=Path, help="a corpus whose written pronouns teach too")
    add_schedule_options(parser)
    return dispatch_step(parser, argv)


if __name__ == "__main__":
    raise SystemExit(main())
