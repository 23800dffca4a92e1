"""The `pronoun_translation` pipeline component."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example, validate_get_examples
from spacy.vocab import Vocab
from thinc.api import Model, get_torch_default_device

from ..architectures.batching import group_by_length
from ..architectures.torch_layer import move_to
from ..errors import InputError
from ..nn.locking import FirstUse
from ..pipeline import serialization
from ..pipeline.base import TorchPipe, limit_threads_after_fork
from ..pipeline.docs import text_of
from ..pipeline.loading import find_component
from ..pipeline.pointing import softmax
from ..pipeline.serialization import load_weights
from .architectures.masked_lm import MASKED_LM, build_masked_lm
from .contexts import Context, contexts_of
from .docs import Prediction, parse_text, to_document
from .pairs import NAME, pair_named
from .pretrained import prior_logits, read_priors
from .scoring import score_examples
from .sentences import Document, Sentence

BALANCES = ("weights", "prior", "none")


class PronounTranslation(TorchPipe):
    """Predicts the pronouns that placeholders stand for in a translation.

    balance: How rare classes get their share of macro recall. "weights" weights the loss,
        "prior" divides the probabilities by the classes' counts, and "none" does neither.
    weights: "pretrained" predicts with no training, from a masked language model's own head. The
        default one of those replaces a `model` of another kind.
    """

    # For pickles from release 0.1.
    weights: str | None = None

    def __init__(
        self,
        vocab: Vocab,
        model: Model,
        name: str = NAME,
        *,
        pair: str = "en-fr",
        balance: str = "weights",
        weights: str | None = None,
        scorer: Callable[..., dict[str, Any]] | None = score_examples,
    ) -> None:
        if balance not in BALANCES:
            raise InputError(f"expected a balance of {', '.join(BALANCES)}, got {balance!r}")
        if weights not in (None, "pretrained"):
            raise InputError(f'expected weights to be "pretrained" or None, got {weights!r}')
        self.vocab = vocab
        self.model = build_masked_lm() if weights and model.name != MASKED_LM else model
        self.weights = weights
        self.name = name
        self._device = get_torch_default_device()
        self.pair = pair_named(pair)
        self.balance = balance
        self.scorer = scorer
        self.cfg: dict[str, Any] = {"format": serialization.FORMAT, "pair": pair, "counts": []}

    @property
    def labels(self) -> tuple[str, ...]:
        return self.pair.classes

    def ensure_ready(self) -> None:
        limit_threads_after_fork()
        if self._has_weights:
            return
        if not self.weights:
            raise InputError(
                f'the {self.name} component is untrained: set weights="pretrained", or train it '
                f"with `spacy project run crosslingual . --vars.pair {self.pair.name}`"
            )
        with FirstUse.lock:
            if not self._has_weights:
                self.model.initialize(Y=self.pair)
                move_to(self.model, self.model.ops, self._device)
                self.cfg.update(counts=[1] * len(self.labels), priors=read_priors(self.pair.name))
                self._ready = True

    def _shares(self, scores: Any, contexts: Sequence[Context]) -> np.ndarray:
        priors = prior_logits(self.cfg.get("priors", {}), contexts)
        return softmax(self.model.ops.to_numpy(scores) + priors)

    def _groups(self, contexts: Iterable[Context]) -> Iterator[tuple[list[int], list[Context]]]:
        for group in group_by_length(contexts, self.model.attrs["options"].budget):
            yield [context.number for context in group], group

    def probabilities(self, documents: Iterable[Sequence[Sentence]]) -> np.ndarray:
        """Return [placeholders, classes]. No gold class is read."""
        self.ensure_ready()
        contexts = list(contexts_of(documents, self.model.attrs["reach"]))
        shares = np.zeros((len(contexts), len(self.labels)))
        for numbers, group in self._groups(contexts):
            shares[numbers] = self._shares(self.model.predict(group), group)
        if self.balance == "prior":
            shares *= self._inverse_counts()
        return shares / shares.sum(axis=1, keepdims=True)

    def label(self, documents: Sequence[Document]) -> list[Document]:
        """Return the documents with predicted classes in place of their own."""
        best = iter(self.probabilities(document.sentences for document in documents).argmax(axis=1))

        def filled(sentence: Sentence) -> Sentence:
            classes = tuple(self.labels[next(best)] for _ in sentence.placeholders)
            return replace(sentence, classes=classes, words=())

        return [
            Document(tuple(map(filled, document.sentences)), document.id) for document in documents
        ]

    def predict(self, docs: Iterable[Doc]) -> list[list[Prediction]]:
        """Return each Doc's predictions, without changing it."""
        self.ensure_ready()
        parsed = [parse_text(text_of(doc)) for doc in docs]
        rows = iter(self.probabilities(parsed_text.sentences for parsed_text in parsed))

        def prediction(sentence: int, token: int, offset: int) -> Prediction:
            row = next(rows)
            shares = dict(zip(self.labels, row.tolist(), strict=True))
            return Prediction(sentence, token, offset, self.labels[row.argmax()], shares)

        return [
            [
                prediction(index, placeholder.target, offset)
                for index, sentence in enumerate(sentences)
                for placeholder, offset in zip(sentence.placeholders, offsets[index], strict=True)
            ]
            for sentences, offsets in parsed
        ]

    def set_annotations(self, docs: Iterable[Doc], scores: Iterable[list[Prediction]]) -> None:
        for doc, predictions in zip(docs, scores, strict=True):
            doc.user_data[NAME] = list(map(tuple, predictions))

    def _gold(self, examples: Iterable[Example]) -> tuple[list[Context], list[int]]:
        documents = [to_document(example.reference, self.pair).sentences for example in examples]
        labels = (
            label for sentences in documents for sentence in sentences for label in sentence.classes
        )
        contexts = contexts_of(documents, self.model.attrs["reach"], labelled=True)
        return list(contexts), list(map(self.labels.index, labels))

    def _inverse_counts(self) -> np.ndarray:
        """Return 1 / count by class. One with no example counts as the commonest."""
        counts = np.array(self.cfg["counts"], dtype=float)
        return 1 / np.where(counts > 0, counts, counts.max())

    def class_weights(self) -> np.ndarray:
        """Return each class's weight in the loss: 1/count, L2-normalised, as in the paper."""
        if self.balance != "weights":
            return np.ones(len(self.labels))
        return self._inverse_counts() / np.linalg.norm(self._inverse_counts())

    def _backpropagate(self, examples: list[Example]) -> Iterator[float]:
        contexts, classes = self._gold(examples)
        truths = np.eye(len(self.labels))[classes]
        weights = self.class_weights()[classes] / max(len(classes), 1)
        ops = self.model.ops
        for numbers, group in self._groups(contexts):
            scores, backprop = self.model.begin_update(group)
            guesses = self._shares(scores, group)
            backprop(ops.asarray2f((guesses - truths[numbers]) * weights[numbers, None]))
            likelihoods = (guesses * truths[numbers]).sum(axis=1).clip(min=1e-12)
            yield -float(weights[numbers] @ np.log(likelihoods))

    def initialize(
        self, get_examples: Callable[[], Iterable[Example]], *, nlp: Language | None = None
    ) -> None:
        """Start a new model from the examples. With no labelled ones, trained weights are kept."""
        validate_get_examples(get_examples, "PronounTranslation.initialize")
        contexts, classes = self._gold(
            example for example in get_examples() if NAME in example.reference.spans
        )
        if not contexts:
            if self._has_weights or self.weights:
                return
            raise InputError(
                f'no classes to learn: gold goes in doc.spans["{NAME}"], '
                "as `spacy-dpr crosslingual convert` writes it"
            )
        self.model.initialize(X=contexts, Y=self.pair)
        counts = Counter(classes)
        self.cfg.pop("priors", None)
        self.cfg["counts"] = [counts[index] for index in range(len(self.labels))]
        self._ready = True

    def parts(self) -> dict[str, bytes]:
        if self.weights:
            self.ensure_ready()  # so that a saved pipeline keeps these priors
        return super().parts()

    def _load(self, parts: dict[str, bytes], place: str, folder: Path | None = None) -> None:
        cfg = serialization.parse_cfg(parts["cfg"], place, ("pair", "counts"))
        if cfg["pair"] != self.pair.name:
            raise InputError(f"{place}: trained for {cfg['pair']}, not {self.pair.name}")
        trained = cfg.pop("trained", bool(cfg["counts"]))
        self._adopt(
            self.model, cfg, load_weights(self.model, parts["model"], place, required=trained)
        )


def translation_component_of(nlp: Language) -> PronounTranslation:
    component = find_component(nlp, PronounTranslation, NAME)
    component.ensure_ready()
    return component
