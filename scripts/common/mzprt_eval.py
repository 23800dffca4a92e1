"""mZPRT's splits, and scoring by its annotators' conventions."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from spacy.language import Language

from spacy_dpr.errors import InputError
from spacy_dpr.formats.corpora import mzprt
from spacy_dpr.inference.conversations import predict
from spacy_dpr.pipeline.scoring import Comparison
from spacy_dpr.text.conversation import Conversation, Mark
from spacy_dpr.text.labels import ABSTRACT, base_label

_FILES = {"subtitles": "Movie_Subtitle", "fiction": "Web_Fiction"}


def read_split(public: Path, split: str) -> dict[str, list[Conversation]]:
    """Return the "dev" or "test" conversations of each domain that has been fetched."""
    folder = public / "mzprt/1_testset_mzprt/raw"
    if not folder.is_dir():
        raise InputError(f"{folder}: not found; run `spacy project run fetch`")
    threads = mzprt.read_file(folder / f"{mzprt.FORUM}.zh")
    domains = {"forum": [thread for thread in threads if mzprt.forum_split(thread) == split]}
    for domain, stem in _FILES.items():
        path = folder / f"{stem}_{'valid' if split == 'dev' else 'test'}.zh"
        if path.exists():
            domains[domain] = mzprt.read_file(path)
    return domains


def _concrete(marks: Iterable[Mark]) -> list[Mark]:
    renamed = (mark._replace(label=mark.label.replace("event", "它")) for mark in marks)
    return [mark for mark in renamed if base_label(mark.label) not in ABSTRACT]


def concrete(comparison: Comparison) -> Comparison:
    """Keep the pronouns that mZPRT has: `event` is 它, and other abstract labels are left out."""
    return Comparison(
        [(_concrete(gold), _concrete(predicted)) for gold, predicted in comparison.lines]
    )


def compare(nlp: Language, gold: Sequence[Conversation]) -> Comparison:
    """Predict, and set the concrete pronouns beside the gold."""
    return concrete(Comparison.of(gold, predict(nlp, gold)))
