"""Loading a pipeline, and finding its component."""

import configparser
import sys
from pathlib import Path
from typing import TypeVar, cast

import spacy
from spacy.language import Language

from ..errors import InputError
from .dropped_pronouns import NAME, DroppedPronouns, checked_lookahead, checked_share
from .pronoun_referents import PronounReferents
from .referent_gold import REFERENTS_KEY
from .serialization import SHIPPED
from .shipped import ShippedPipe

_Component = TypeVar("_Component")


def use_gpu(gpu_id: int) -> None:
    """Switch to a GPU, unless the id is negative."""
    if gpu_id >= 0:
        try:
            spacy.require_gpu(gpu_id)  # type: ignore[attr-defined]
        except ValueError as error:
            raise InputError(f"cannot use GPU {gpu_id}: {error}") from error


def find_component(nlp: Language, kind: type[_Component], name: str) -> _Component:
    for _, component in nlp.pipeline:
        if isinstance(component, kind):
            return component
    raise InputError(f"the pipeline has no {name} component; it has {nlp.pipe_names}")


def component_of(nlp: Language) -> DroppedPronouns:
    return find_component(nlp, DroppedPronouns, NAME)


def referents_of(nlp: Language) -> PronounReferents | None:
    return next((pipe for _, pipe in nlp.pipeline if isinstance(pipe, PronounReferents)), None)


def set_resolving(nlp: Language, resolve: bool) -> None:
    """Make sure that a pipeline finds referents, or that it does not."""
    component = referents_of(nlp)
    if resolve:
        (component or cast(PronounReferents, nlp.add_pipe(REFERENTS_KEY))).ensure_ready()
    elif component:
        nlp.disable_pipe(component.name)


def load_saved(source: str | Path) -> Language:
    """Load a pipeline's folder or package, with any failure as one line."""
    try:
        return spacy.load(source)
    except InputError:
        raise
    except (OSError, EOFError, ValueError, KeyError, configparser.Error) as error:
        cause = str(error).strip().partition("\n")[0]
        raise InputError(f"{source}: cannot load the pipeline: {cause}") from error


def load_pipeline(
    source: str | Path,
    *,
    threshold: float | None = None,
    certainty: float | None = None,
    lookahead: int | None = None,
) -> Language:
    """Load "fast", "accurate", or a trained pipeline. A setting of None keeps its own."""
    settings = {
        "threshold": checked_share("threshold", threshold),
        "certainty": checked_share("certainty", certainty),
        "lookahead": checked_lookahead(lookahead),
    }
    if source in SHIPPED:
        nlp = spacy.blank("zh")
        nlp.add_pipe(NAME, config={"weights": source})
    else:
        nlp = load_saved(source)
    component = component_of(nlp)
    for name, value in settings.items():
        if value is not None:
            setattr(component, name, value)
    component.ensure_ready()
    # The limit guards the parser and NER. Our components' memory is bounded by their windows.
    if all(isinstance(pipe, ShippedPipe) for _, pipe in nlp.pipeline):
        nlp.max_length = sys.maxsize
    return nlp
