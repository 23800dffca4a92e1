"""The steps of `spacy project run referents` that need no clone."""

from pathlib import Path

from spacy.training import Example

from ..errors import InputError
from ..formats.atomic import write_bytes
from ..pipeline.dropped_pronouns import NAME, checked_share
from ..pipeline.gold import to_gold_doc
from ..pipeline.loading import find_component, load_saved, use_gpu
from ..pipeline.pronoun_referents import PronounReferents
from ..pipeline.referent_gold import REFERENTS_KEY
from ..pipeline.referent_scoring import compare_referents, tally_referents
from ..training.follow_ups import read_follow_ups
from ..training.split import split_hash
from ..training.threshold import THRESHOLDS
from .common import AddCommand, add_gpu_option, note, optional_path, save_split


def split_referents(data: Path, output: Path, dev: Path | None) -> None:
    """Convert marked files to train.spacy and dev.spacy. By default a tenth is held out."""
    conversations = read_follow_ups(data)
    if dev is not None:
        save_split(output, conversations, read_follow_ups(dev))
    elif len(conversations) < 2:
        raise InputError(f"{data}: training needs two labelled conversations, and this has one")
    else:
        ordered, held_out = sorted(conversations, key=split_hash), -(-len(conversations) // 10)
        save_split(output, ordered[held_out:], ordered[:held_out])


def tune_referents(pipeline: Path, dev: Path, min_precision: float, gpu_id: int) -> None:
    """Store the threshold that finds the most referents with at least this precision."""
    checked_share("min_precision", min_precision)
    use_gpu(gpu_id)
    nlp = load_saved(pipeline)
    component = find_component(nlp, PronounReferents, REFERENTS_KEY)
    if NAME not in nlp.pipe_names:
        nlp.add_pipe(NAME, first=True)  # as it is when in use
    gold = [to_gold_doc(nlp.vocab, conversation) for conversation in read_follow_ups(dev)]
    with component.using(threshold=THRESHOLDS[0]):
        turns = compare_referents(map(Example, nlp.pipe(doc.text for doc in gold), gold))
    scores = {threshold: tally_referents(turns, threshold) for threshold in THRESHOLDS}
    best = max(scores, key=lambda it: (min(scores[it].precision, min_precision), scores[it].recall))
    score = scores[best]
    note(f"threshold {best}: recall {score.recall:.1%}, precision {score.precision:.1%}")
    if score.precision < min_precision:
        note(f"warning: no threshold reaches a precision of {min_precision:.0%} on {dev}")
    component.cfg["threshold"] = best
    write_bytes(pipeline / component.name / "cfg", component.parts()["cfg"])


def add_to(add: AddCommand) -> None:
    splitting = add("split-referents", split_referents)
    splitting.add_argument("data", type=Path)
    splitting.add_argument("output", type=Path)
    splitting.add_argument("--dev", type=optional_path)

    tuning = add("tune-referents", tune_referents)
    tuning.add_argument("pipeline", type=Path)
    tuning.add_argument("dev", type=Path)
    tuning.add_argument("--min-precision", type=float, required=True)
    add_gpu_option(tuning)
