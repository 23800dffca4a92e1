"""The steps of `spacy project run train`, as `python -m spacy_dpr.cli.steps`.

They are installed so that a copy of project.yml works in any folder. Call them through it.
"""

from argparse import ArgumentParser
from collections.abc import Sequence
from pathlib import Path

from ..formats.atomic import write_bytes
from ..formats.labelled import read_labelled
from ..pipeline.dropped_pronouns import checked_share
from ..pipeline.loading import component_of, load_pipeline, use_gpu
from ..training.resume import config_overrides, train_resumably
from ..training.split import DEV_SHARE, hold_out
from ..training.threshold import MAX_WRONG, tune_cutoffs
from .common import (
    add_gpu_option,
    add_training_arguments,
    dispatch,
    note,
    optional_path,
    save_split,
    subcommands,
)


def split(data: Path, output: Path, dev: Path | None) -> None:
    """Convert marked files to train.spacy and dev.spacy."""
    conversations = read_labelled(data)
    if dev is None:
        share = 0.1 if len(conversations) < 1000 else DEV_SHARE
        save_split(output, *hold_out(conversations, share))
    else:
        save_split(output, conversations, read_labelled(dev))


def train(config: Path, corpus: Path, output: Path, settings: list[str], gpu_id: int) -> None:
    """Train a pipeline. Run it again after an interruption to go on."""
    train_resumably(config, output, overrides=config_overrides(corpus, settings), gpu_id=gpu_id)


def tune(pipeline: Path, dev: Path, max_wrong: float, gpu_id: int) -> None:
    """Store the threshold and certainty that find the most within the limit on wrong."""
    checked_share("max_wrong", max_wrong)
    use_gpu(gpu_id)
    nlp = load_pipeline(pipeline)
    cutoffs, tally = tune_cutoffs(nlp, read_labelled(dev), max_wrong)
    note(
        f"threshold {cutoffs.threshold}, certainty {cutoffs.certainty}: "
        f"found {tally.found:.1%}, wrong {tally.wrong:.1%}"
    )
    if tally.wrong > max_wrong:
        note(f"warning: no setting keeps wrong within {max_wrong:.0%} on {dev}; this comes nearest")
    component = component_of(nlp)
    component.cfg.update(cutoffs._asdict())
    write_bytes(pipeline / component.name / "cfg", component.parts()["cfg"])


def main(argv: Sequence[str] | None = None) -> int:
    parser = ArgumentParser(prog="spacy-dpr project", description=__doc__, allow_abbrev=False)
    add = subcommands(parser)

    splitting = add("split", split)
    splitting.add_argument("data", type=Path)
    splitting.add_argument("output", type=Path)
    splitting.add_argument("--dev", type=optional_path)

    add_training_arguments(add("train", train))

    tuning = add("tune", tune)
    tuning.add_argument("pipeline", type=Path)
    tuning.add_argument("dev", type=Path)
    tuning.add_argument("--max-wrong", type=float, default=MAX_WRONG)
    add_gpu_option(tuning)
    return dispatch(parser, argv)


if __name__ == "__main__":
    raise SystemExit(main())
