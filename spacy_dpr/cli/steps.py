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
from ..text.conversation import Conversation
from ..training.general import read_general
from ..training.progress import Figures, starting_point
from ..training.resume import config_overrides, train_resumably
from ..training.split import ENOUGH_MARKS, count_marks, dev_share_for, hold_out
from ..training.threshold import MAX_WRONG, tune_cutoffs
from . import referent_steps
from .common import (
    add_gpu_option,
    add_training_arguments,
    dispatch_step,
    markdown_table,
    note,
    optional_path,
    save_split,
    subcommands,
    write_output,
)


def split(data: Path, output: Path, dev: Path | None) -> None:
    """Convert marked files to train.spacy and dev.spacy."""
    conversations = read_labelled(data)
    if dev is None:
        conversations, held_out = hold_out(conversations, dev_share_for(conversations))
    else:
        held_out = read_labelled(dev)
    save_split(output, conversations, held_out)
    _warn_if_few(held_out)


def _warn_if_few(dev: Sequence[Conversation]) -> None:
    if (marks := count_marks(dev)) < ENOUGH_MARKS:
        note(
            f"warning: the held-out data has only {marks} marks, so its scores are rough and may "
            f"choose the wrong step. About 500 marked lines give it {ENOUGH_MARKS}."
        )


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


def report(pipeline: Path, dev: Path, gpu_id: int) -> None:
    """Show the scores before and after training, and say whether it helped."""
    use_gpu(gpu_id)
    trained, own = load_pipeline(pipeline), read_labelled(dev)
    source, start = starting_point(trained)
    figures = {
        (data, stage): Figures.of(nlp, gold)
        for data, gold in (("Your held-out data", own), ("General chat", read_general("dev")))
        for stage, nlp in (("Before", start), ("After", trained))
    }
    header = ["Data", "Weights", "Best F", "Found", "Wrong"]
    write_output(None, markdown_table(header, ([*key, *row] for key, row in figures.items())))
    _warn_if_few(own)
    before, after, general_before, general_after = figures.values()
    gain, general = (
        100 * (b.f - a.f) for a, b in ((before, after), (general_before, general_after))
    )
    if after.improves_on(before):
        verdict = f"Training helped: F rose by {gain:.1f} on your held-out data"
        verdict += f", and changed by {general:+.1f} on general chat."
    else:
        verdict = f"Training did not help: on your held-out data, {pipeline} is no better than "
        verdict += f"{source}. Mark more lines, or keep using {source}."
    write_output(None, [f"{verdict}\n"])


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

    reporting = add("report", report)
    reporting.add_argument("pipeline", type=Path)
    reporting.add_argument("dev", type=Path)
    add_gpu_option(reporting)
    referent_steps.add_to(add)
    return dispatch_step(parser, argv)


if __name__ == "__main__":
    raise SystemExit(main())
