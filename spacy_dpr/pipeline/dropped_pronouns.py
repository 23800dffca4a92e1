"""The `dropped_pronouns` pipeline component."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example, validate_get_examples
from spacy.util import registry
from spacy.vocab import Vocab
from thinc.api import Model, noop

from ..architectures.batching import RUNTIMES, Batch, Item
from ..architectures.model import Request, add_output, cut_windows, plan_batches
from ..errors import InputError
from ..text.conversation import Mark
from ..text.labels import LABELS, UNNAMED, base_label
from . import scoring, serialization
from .base import SavedPipe
from .decoding import choose_marks
from .docs import transcript_of
from .extensions import register_extensions, set_marks
from .gold import allowed_labels, example_gold
from .serialization import load_weights

NAME = "dropped_pronouns"

register_extensions()


class DroppedPronouns(SavedPipe):
    """Finds the pronouns that Chinese text leaves out.

    With no `model`, the shipped `weights` are loaded when first needed.
    """

    def __init__(
        self,
        vocab: Vocab,
        model: Model | None = None,
        name: str = NAME,
        *,
        weights: str = "fast",
        threshold: float | None = None,
        lookahead: int | None = None,
        runtime: str = RUNTIMES[0],
        scorer: Callable[..., dict[str, Any]] | None = scoring.score_dropped_pronouns,
    ) -> None:
        if weights not in serialization.SHIPPED:
            raise InputError(f'expected weights to be "fast" or "accurate", got {weights!r}')
        if runtime not in RUNTIMES:
            raise InputError(f"expected a runtime of {', '.join(RUNTIMES)}, got {runtime!r}")
        self.vocab = vocab
        self.model = noop() if model is None else model
        self.name = name
        self.scorer = scorer
        self.threshold = checked_threshold(threshold)
        self.lookahead = checked_lookahead(lookahead)
        self.runtime = runtime
        self.cfg: dict[str, Any] = {"format": serialization.FORMAT, "labels": [], "threshold": None}
        self._shipped = weights if model is None else None

    @property
    def labels(self) -> tuple[str, ...]:
        if self._ready or self._shipped is None:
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
        if self._shipped is not None:
            self.ensure_ready()
        if label in self.cfg["labels"]:
            return 0
        if self._ready:
            add_output(self.model)
        self.cfg["labels"].append(label)
        return 1

    @contextmanager
    def using(self, **settings: Any) -> Iterator[None]:
        """Change settings such as `threshold` within a block. It is not for use across threads."""
        before = {name: getattr(self, name) for name in settings}
        self.__dict__.update(settings)
        try:
            yield
        finally:
            self.__dict__.update(before)

    def predict(self, docs: Iterable[Doc]) -> list[list[Mark]]:
        """Return each Doc's pronouns, without changing it."""
        self.ensure_ready()
        docs = list(docs)
        marks: list[list[Mark]] = [[] for _ in docs]
        transcripts = dict(enumerate(map(transcript_of, docs)))
        for batch in plan_batches(
            self.model, docs, transcripts, self.lookahead, runtime=self.runtime
        ):
            for item, found in self.decode(batch):
                marks[item.doc] += found
        return [sorted(own) for own in marks]

    def decode(self, batch: Batch) -> Iterator[tuple[Item, list[Mark]]]:
        """Yield each window with the pronouns in its core."""
        labels = self.labels
        threshold = self.cfg["threshold"] if self.threshold is None else self.threshold
        output = self.model.predict(Request(batch, labels, best_path=threshold is None))
        for item, core, marginals in batch.cores(self.model.ops.to_numpy(output)):
            yield item, choose_marks(item.transcript, core, marginals, labels, threshold or 0)

    def set_annotations(self, docs: Iterable[Doc], scores: Iterable[list[Mark]]) -> None:
        for doc, marks in zip(docs, scores, strict=True):
            set_marks(doc, marks, causal=self.lookahead == 0)

    def _backpropagate(self, examples: list[Example]) -> Iterator[float]:
        docs = [example.predicted for example in examples]
        transcripts, targets = {}, {}
        for index, example in enumerate(examples):
            if (gold := example_gold(example)) is not None:
                transcripts[index] = transcript_of(example.predicted)
                targets[index] = allowed_labels(gold, transcripts[index].offsets, self.labels)
        n_slots = sum(len(transcript.slots) for transcript in transcripts.values())
        for batch in plan_batches(self.model, docs, transcripts):
            ranges = zip(batch.items, batch.slot_ranges, strict=True)
            allowed = np.concatenate([targets[item.doc][slots] for item, slots in ranges])
            loss, backprop = self.model.begin_update(Request(batch, self.labels, allowed))
            backprop(self.model.ops.asarray1f([100 / n_slots]))
            yield float(loss[0])

    def initialize(
        self,
        get_examples: Callable[[], Iterable[Example]],
        *,
        nlp: Language | None = None,
        labels: list[str] | None = None,
        threshold: float | None = None,
        source: str | None = None,
        corpus: Callable[..., Any] | None = None,
    ) -> None:
        """Start a new model from the examples, or start from trained weights.

        With no labelled examples, as in a bare `nlp.initialize()`, trained weights are kept.

        labels: Labels to have besides those of the examples.
        threshold: The default to store with the weights. With none, the best path decides.
        source: "fast", "accurate" or a pipeline's folder: the weights to fine-tune.
        corpus: A reader whose examples replace `get_examples`, which a stream cuts short.
        """
        validate_get_examples(get_examples, "DroppedPronouns.initialize")
        docs, found = [], set(labels or [])
        for example in get_examples() if corpus is None else corpus(nlp):
            docs.append(example.predicted)
            if gold := example_gold(example):
                found.update(base_label(mark.label) for mark in gold.marks)
        if source is not None:
            self._load_folder(serialization.source_folder(source, self.name))
            for label in sorted(found - {UNNAMED}):
                self.add_label(label)
        elif found or not (self._ready or self._shipped):
            self._start_afresh(docs, found if self._ready else found.union(self.cfg["labels"]))
        else:
            return
        if threshold is not None:
            self.cfg["threshold"] = checked_threshold(threshold)

    def _start_afresh(self, docs: list[Doc], found: set[str]) -> None:
        if not found:
            raise InputError(
                f'no labels to learn: gold goes in doc.spans["{NAME}"], '
                "as `spacy-dpr convert` writes it"
            )
        named = found - {UNNAMED} or {"other"}
        ordered = [label for label in LABELS if label in named] + sorted(named - set(LABELS))
        if self._shipped is not None:
            self.cfg.setdefault("model", self._shipped_cfg()["model"])
            self.model = _build(self.cfg["model"])
        items = cut_windows(self.model, dict(enumerate(map(transcript_of, docs))))
        if not items:
            raise InputError("cannot initialize a model from examples that have no text")
        self.model.initialize(X=Request(Batch(docs, items), ordered))
        self.cfg.update(labels=ordered, threshold=None)
        self._ready = True

    def _shipped_cfg(self) -> dict[str, Any]:
        folder = serialization.SHIPPED_FOLDER / str(self._shipped)
        return serialization.parse_cfg(
            serialization.read_parts(folder, ("cfg",))["cfg"], str(folder)
        )

    def ensure_ready(self) -> None:
        super().ensure_ready()
        if self._ready:
            return
        if self._shipped is None:
            raise InputError(
                f"the {self.name} component has its own model but no weights: train it with "
                "`spacy project run train`, or leave `model` out to use the shipped weights"
            )
        self._load_folder(serialization.SHIPPED_FOLDER / self._shipped)

    def _load(self, parts: dict[str, bytes], place: str, folder: Path | None = None) -> None:
        cfg = serialization.parse_cfg(parts["cfg"], place)
        model = self.model
        if self._shipped is None:
            cfg.pop("model", None)
        elif config := cfg.get("model") or (folder and serialization.model_config(folder)):
            model, cfg["model"] = _build(config), config
        else:
            raise InputError(
                f"{place}: saved with a `model` of its own, which the config must name"
            )
        self._ready = load_weights(model, parts["model"], place)
        self.model, self.cfg = model, cfg

    def parts(self) -> dict[str, bytes]:
        if self._shipped is not None:
            self.ensure_ready()
        return super().parts()


def _build(config: dict[str, Any]) -> Model:
    return registry.resolve({"model": config})["model"]


def checked_threshold(threshold: Any) -> float | None:
    if threshold is not None and not (isinstance(threshold, int | float) and 0 <= threshold <= 1):
        raise InputError(f"expected a threshold from 0 to 1, got {threshold!r}")
    return threshold


def checked_lookahead(lookahead: Any) -> int | None:
    if lookahead is not None and not (isinstance(lookahead, int) and lookahead >= 0):
        raise InputError(f"expected a lookahead of 0 or more utterances, got {lookahead!r}")
    return lookahead
