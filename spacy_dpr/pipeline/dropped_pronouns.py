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
from thinc.api import Model, get_torch_default_device, noop

from ..architectures.batching import RUNTIMES, Batch, DocWindow
from ..architectures.model import ModelInput, add_output
from ..architectures.plan import InferencePlan
from ..errors import InputError
from ..text.conversation import Mark
from ..text.labels import LABELS, UNNAMED, base_label
from . import scoring, serialization
from .base import TorchPipe, limit_threads_after_fork
from .decoding import Cutoffs, choose_marks
from .docs import transcript_of
from .extensions import register_extensions, set_marks
from .gold import allowed_labels, example_gold, spans_of
from .serialization import load_weights

NAME = "dropped_pronouns"

register_extensions()


class DroppedPronouns(TorchPipe):
    """Finds the pronouns that Chinese text leaves out.

    | `_owns_architecture` | `_has_weights` | State |
    |---|---|---|
    | True | False | The config gave no `model`. The shipped weights load at first need. |
    | True | True | `cfg["model"]` describes the model, which is saved with its weights. |
    | False | False | The config's `model` is untrained. Predicting is an error. |
    | False | True | The config's `model` is trained or loaded. |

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
        self._device = get_torch_default_device()
        self.vocab = vocab
        self.model = noop() if model is None else model
        self.name = name
        self.scorer = scorer
        self.threshold = checked_share("threshold", threshold)
        self.certainty = checked_share("certainty", certainty)
        self.lookahead = checked_lookahead(lookahead)
        self.runtime = runtime
        self.spans_key = spans_key
        self.cfg: dict[str, Any] = {"format": serialization.FORMAT, "labels": [], "threshold": None}
        #: The shipped weights to fall back on, or None if the config gave a model.
        self._shipped = weights if model is None else None

    @property
    def _owns_architecture(self) -> bool:
        return self._shipped is not None

    @property
    def _awaits_shipped_weights(self) -> bool:
        return self._owns_architecture and not self._has_weights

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
        if self._owns_architecture:
            self.cfg.setdefault("model", self._shipped_cfg()["model"])
            self.model = _build(self.cfg["model"])
        items = InferencePlan.of(self.model).windows(dict(enumerate(map(transcript_of, docs))))
        if not items:
            raise InputError("cannot initialize a model from examples that have no text")
        self.model.initialize(X=ModelInput(Batch(docs, items), ordered))
        self.cfg.update(labels=ordered, threshold=None, certainty=0.0)
        self._ready = True

    def _shipped_cfg(self) -> dict[str, Any]:
        folder = serialization.SHIPPED_FOLDER / str(self._shipped)
        return serialization.parse_cfg(
            serialization.read_parts(folder, ("cfg",))["cfg"], str(folder)
        )

    def ensure_ready(self) -> None:
        """Load the shipped weights if they are due, or say that there are none."""
        limit_threads_after_fork()
        if self._has_weights:
            return
        if not self._owns_architecture:
            raise InputError(
                f"the {self.name} component has its own model but no weights: train it with "
                "`spacy project run train`, or leave `model` out to use the shipped weights"
            )
        self._load_once(serialization.SHIPPED_FOLDER / str(self._shipped))

    def _load(self, parts: dict[str, bytes], place: str, folder: Path | None = None) -> None:
        cfg = serialization.parse_cfg(parts["cfg"], place)
        model = self.model
        if not self._owns_architecture:
            cfg.pop("model", None)
        elif config := cfg.get("model") or (folder and serialization.model_config(folder)):
            model, cfg["model"] = _build(config), config
        else:
            raise InputError(
                f"{place}: saved with a `model` of its own, which the config must name"
            )
        # Release 0.1 did not say whether it saved weights.
        trained = cfg.pop("trained", self._owns_architecture or cfg["threshold"] is not None)
        self._adopt(model, cfg, load_weights(model, parts["model"], place, required=trained))

    def parts(self) -> dict[str, bytes]:
        if self._awaits_shipped_weights:
            self.ensure_ready()
        return super().parts()


def _build(config: dict[str, Any]) -> Model:
    return registry.resolve({"model": config})["model"]


def checked_share(name: str, value: Any) -> float | None:
    if value is not None and not (isinstance(value, int | float) and 0 <= value <= 1):
        raise InputError(f"expected a {name} from 0 to 1, got {value!r}")
    return value


def checked_lookahead(lookahead: Any) -> int | None:
    if lookahead is not None and not (isinstance(lookahead, int) and lookahead >= 0):
        raise InputError(f"expected a lookahead of 0 or more utterances, got {lookahead!r}")
    return lookahead
