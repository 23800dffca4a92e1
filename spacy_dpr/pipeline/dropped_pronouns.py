"""The `dropped_pronouns` pipeline component."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np
from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example, validate_get_examples
from spacy.vocab import Vocab
from thinc.api import Model

from ..architectures.batching import RUNTIMES, Batch, DocWindow
from ..architectures.model import ModelInput, add_output
from ..architectures.plan import InferencePlan
from ..errors import InputError
from ..text.conversation import Mark
from ..text.labels import LABELS, UNNAMED, base_label
from . import scoring, serialization
from .decoding import Cutoffs, choose_marks
from .docs import transcript_of
from .extensions import register_extensions, set_marks
from .gold import allowed_labels, example_gold, spans_of
from .shipped import ShippedPipe

NAME = "dropped_pronouns"

register_extensions()


class DroppedPronouns(ShippedPipe):
    """Finds the pronouns that Chinese text leaves out.

    `threshold` and `certainty` are the caller's settings, and `cfg` holds the weights' defaults.
    `cutoffs` says which apply.
    """

    # For pickles from release 0.1.
    certainty: float | None = None
    spans_key: str | None = None

    def __init__(
        self,
        vocab: Vocab,
        model: Model | None = None,
        name: str = NAME,
        *,
        weights: str = "fast",
        threshold: float | None = None,
        certainty: float | None = None,
        lookahead: int | None = None,
        runtime: str = RUNTIMES[0],
        spans_key: str | None = None,
        scorer: Callable[..., dict[str, Any]] | None = scoring.score_dropped_pronouns,
    ) -> None:
        if weights not in serialization.SHIPPED:
            raise InputError(f'expected weights to be "fast" or "accurate", got {weights!r}')
        if runtime not in RUNTIMES:
            raise InputError(f"expected a runtime of {', '.join(RUNTIMES)}, got {runtime!r}")
        super().__init__(vocab, model, name, weights)
        self.scorer = scorer
        self.threshold = checked_share("threshold", threshold)
        self.certainty = checked_share("certainty", certainty)
        self.lookahead = checked_lookahead(lookahead)
        self.runtime = runtime
        self.spans_key = spans_key
        self.cfg: dict[str, Any] = {"format": serialization.FORMAT, "labels": [], "threshold": None}

    @property
    def labels(self) -> tuple[str, ...]:
        if not self._awaits_shipped_weights:
            return tuple(self.cfg["labels"])
        # spacy.load asks before it reads the saved weights, and must not need the shipped ones.
        with suppress(InputError):
            return tuple(self._shipped_cfg()["labels"])
        return ()

    @property
    def label_data(self) -> list[str]:
        return list(self.labels)

    def add_label(self, label: str) -> int:
        """Add a label, to trained weights too. Return 0 if it was there already."""
        if not isinstance(label, str) or not label:
            raise InputError(f"expected a label as a non-empty str, got {label!r}")
        if self._awaits_shipped_weights:
            self.ensure_ready()
        if label in self.cfg["labels"]:
            return 0
        if self._has_weights:
            add_output(self.model)
        self.cfg["labels"].append(label)
        return 1

    def predict(self, docs: Iterable[Doc]) -> list[list[Mark]]:
        """Return each Doc's marks, the unsure ones included, without changing it."""
        self.ensure_ready()
        docs = list(docs)
        marks: list[list[Mark]] = [[] for _ in docs]
        transcripts = dict(enumerate(map(transcript_of, docs)))
        for batch in self.plan().batches(docs, transcripts):
            for item, predicted in self.decode(batch):
                marks[item.doc] += predicted
        return list(map(sorted, marks))

    def plan(self, *, live: bool = False) -> InferencePlan:
        """Return how the loaded model reads text under the settings. Live text has no lookahead."""
        lookahead = 0 if live else self.lookahead
        return InferencePlan.of(self.model, lookahead=lookahead, runtime=self.runtime)

    @property
    def cutoffs(self) -> Cutoffs:
        """What a pronoun must reach. A threshold given alone brings a certainty of 0."""
        if self.threshold is not None:
            return Cutoffs(self.threshold, self.certainty or 0.0)
        stored = self.cfg.get("certainty", 0.0)
        return Cutoffs(self.cfg["threshold"], stored if self.certainty is None else self.certainty)

    def decode(self, batch: Batch) -> Iterator[tuple[DocWindow, list[Mark]]]:
        """Yield each window with the pronouns in its output."""
        labels, cutoffs = self.labels, self.cutoffs
        output = self.model.predict(ModelInput(batch, labels, best_path=cutoffs.threshold is None))
        for item, slots, marginals in batch.outputs(self.model.ops.to_numpy(output)):
            yield item, choose_marks(item.transcript, slots, marginals, labels, cutoffs)

    def set_annotations(self, docs: Iterable[Doc], scores: Iterable[list[Mark]]) -> None:
        for doc, marks in zip(docs, scores, strict=True):
            set_marks(doc, marks, causal=self.lookahead == 0)
            if self.spans_key is not None:
                reported = [mark for mark in marks if not mark.unsure]
                doc.spans[self.spans_key] = spans_of(doc, reported)

    def _backpropagate(self, examples: list[Example]) -> Iterator[float]:
        docs = [example.predicted for example in examples]
        transcripts, targets = {}, {}
        for index, example in enumerate(examples):
            if (gold := example_gold(example)) is not None:
                transcripts[index] = transcript_of(example.predicted)
                targets[index] = allowed_labels(gold, transcripts[index].offsets, self.labels)
        n_slots = sum(len(transcript.slots) for transcript in transcripts.values())
        for batch in InferencePlan.of(self.model).batches(docs, transcripts):
            ranges = zip(batch.items, batch.slot_ranges, strict=True)
            allowed = np.concatenate([targets[item.doc][slots] for item, slots in ranges])
            loss, backprop = self.model.begin_update(ModelInput(batch, self.labels, allowed))
            backprop(self.model.ops.asarray1f([100 / n_slots]))
            yield float(loss[0])

    def initialize(
        self,
        get_examples: Callable[[], Iterable[Example]],
        *,
        nlp: Language | None = None,
        labels: list[str] | None = None,
        threshold: float | None = None,
        certainty: float | None = None,
        source: str | None = None,
        corpus: Callable[..., Any] | None = None,
    ) -> None:
        """Start a new model from the examples, or start from trained weights.

        With no labelled examples, as in a bare `nlp.initialize()`, trained weights are kept.

        labels: Labels to have besides those of the examples.
        threshold, certainty: The defaults to store. With no threshold, the best path decides.
        source: "fast", "accurate" or a pipeline's folder: the weights to fine-tune.
        corpus: A reader whose examples replace `get_examples`, which a stream cuts short.
        """
        validate_get_examples(get_examples, "DroppedPronouns.initialize")
        docs, gold_labels = [], set(labels or [])
        for example in get_examples() if corpus is None else corpus(nlp):
            docs.append(example.predicted)
            if gold := example_gold(example):
                gold_labels.update(base_label(mark.label) for mark in gold.marks)
        if source is not None:
            self._load_folder(serialization.source_folder(source, self.name))
            for label in sorted(gold_labels - {UNNAMED}):
                self.add_label(label)
        elif not (self._has_weights or self._owns_architecture):
            self._start_afresh(docs, gold_labels.union(self.cfg["labels"]))
        elif gold_labels:
            self._start_afresh(docs, gold_labels)
        else:
            return
        if threshold is not None:
            self.cfg.update(threshold=checked_share("threshold", threshold), certainty=0.0)
        if certainty is not None:
            self.cfg["certainty"] = checked_share("certainty", certainty)

    def _start_afresh(self, docs: list[Doc], gold_labels: set[str]) -> None:
        if not gold_labels:
            raise InputError(
                f'no labels to learn: gold goes in doc.spans["{NAME}"], '
                "as `spacy-dpr convert` writes it"
            )
        named = gold_labels - {UNNAMED} or {"other"}
        ordered = [label for label in LABELS if label in named] + sorted(named - set(LABELS))
        self._renew_model()
        items = InferencePlan.of(self.model).windows(dict(enumerate(map(transcript_of, docs))))
        if not items:
            raise InputError("cannot initialize a model from examples that have no text")
        self.model.initialize(X=ModelInput(Batch(docs, items), ordered))
        self.cfg.update(labels=ordered, threshold=None, certainty=0.0)
        self._ready = True


def checked_share(name: str, value: Any) -> float | None:
    if value is not None and not (isinstance(value, int | float) and 0 <= value <= 1):
        raise InputError(f"expected a {name} from 0 to 1, got {value!r}")
    return value


def checked_lookahead(lookahead: Any) -> int | None:
    if lookahead is not None and not (isinstance(lookahead, int) and lookahead >= 0):
        raise InputError(f"expected a lookahead of 0 or more utterances, got {lookahead!r}")
    return lookahead
