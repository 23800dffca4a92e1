"""The `pronoun_referents` pipeline component."""

from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example, validate_get_examples
from spacy.vocab import Vocab
from thinc.api import Model

from ..architectures.batching import Batch
from ..architectures.pointer import plan_of, start_pointer
from ..architectures.torch_layer import network_of, set_network
from ..errors import InputError
from ..nn.fast import FastEncoder
from ..text.antecedents import Antecedents
from ..text.chinese import fold
from ..text.conversation import Referent
from ..text.labels import THIRD_PERSON
from . import serialization
from .docs import text_of, transcript_of, turns_of
from .dropped_pronouns import NAME, DroppedPronouns, checked_share
from .extensions import is_causal, marks_of
from .pointer_loss import LabelledSentence, backpropagate
from .pointing import Pointed, point
from .referent_gold import REFERENTS_KEY, read_gold_referents
from .referent_scoring import score_referents
from .shipped import ShippedPipe
from .stored_referents import Placed, store_referents

_UNTUNED_THRESHOLD = 0.5


class PronounReferents(ShippedPipe):
    """Points from third-person pronouns, dropped or written, to the earlier text that they mean."""

    _workflow = "referents"

    def __init__(
        self,
        vocab: Vocab,
        model: Model | None = None,
        name: str = REFERENTS_KEY,
        *,
        threshold: float | None = None,
        scorer: Callable[..., dict[str, Any]] | None = score_referents,
    ) -> None:
        super().__init__(vocab, model, name, serialization.REFERENTS)
        self.scorer = scorer
        self.threshold = checked_share("threshold", threshold)
        self.cfg: dict[str, Any] = {"format": serialization.FORMAT, "labels": [], "threshold": None}

    @property
    def labels(self) -> tuple[str, ...]:
        return THIRD_PERSON

    def predict(self, docs: Iterable[Doc]) -> list[list[Placed]]:
        """Return each Doc's referents, without changing it."""
        self.ensure_ready()
        docs = list(docs)
        written = list(map(text_of, docs))
        texts = [Antecedents(transcript_of(doc)) for doc in docs]
        hints = list(map(_expected_gaps, docs, written, texts))
        threshold = self.cfg["threshold"] if self.threshold is None else self.threshold
        referents: list[list[Placed]] = [[] for _ in docs]
        # A window's int8 scales depend a little on its later turns.
        plan = plan_of(self.model, "onnx" if any(map(is_causal, docs)) else "onnx-int8")
        for doc, pointed in point(self.model, plan, texts, hints, threshold):
            referents[doc] += _placed(pointed, texts[doc], written[doc])
        return list(map(sorted, referents))

    def set_annotations(self, docs: Iterable[Doc], scores: Iterable[list[Placed]]) -> None:
        for doc, referents in zip(docs, scores, strict=True):
            store_referents(doc, referents)

    def _backpropagate(self, examples: list[Example]) -> Iterator[float]:
        texts: list[Antecedents] = []
        sentences: list[LabelledSentence] = []
        for example in examples:
            if read_gold_referents(example.reference):
                text = Antecedents(transcript_of(example.predicted))
                sentences += _labelled_sentences(len(texts), text, example)
                texts.append(text)
        if sentences:
            yield backpropagate(self.model, texts, sentences)

    def initialize(
        self,
        get_examples: Callable[[], Iterable[Example]],
        *,
        nlp: Language | None = None,
        threshold: float | None = None,
        source: str | None = None,
        encoder_from: str | None = None,
    ) -> None:
        """Start a new model from the examples, or start from trained weights.

        With no labelled examples, as in a bare `nlp.initialize()`, trained weights are kept.

        threshold: The default to store.
        source: "referents", the shipped weights, or a pipeline's folder: the weights to fine-tune.
        encoder_from: "fast", "accurate" or a pipeline's folder, whose `dropped_pronouns` encoder a
            new model starts from. A `FastEncoder` gives only as many layers as the config asks for.
        """
        validate_get_examples(get_examples, "PronounReferents.initialize")
        docs = [it.predicted for it in get_examples() if read_gold_referents(it.reference)]
        if source is not None:
            self._load_folder(serialization.source_folder(source, self.name))
        elif docs:
            self._start_afresh(docs, encoder_from)
        elif self._has_weights or self._owns_architecture:
            return
        else:
            raise InputError("no referents to learn: mark them as <它=故宫>, and convert the file")
        if threshold is not None:
            self.cfg["threshold"] = checked_share("threshold", threshold)

    def _start_afresh(self, docs: list[Doc], encoder_from: str | None) -> None:
        self._renew_model()
        sample = Batch(docs, plan_of(self.model).windows(dict(enumerate(map(transcript_of, docs)))))
        if encoder_from is None:
            self.model.initialize(X=sample)
        else:
            donor = DroppedPronouns(self.vocab).from_disk(
                serialization.source_folder(encoder_from, NAME)
            )
            encoder, donated = (it.model.get_ref("encoder") for it in (self, donor))
            if encoder.name != donated.name:
                raise InputError(f"{encoder_from} has a {donated.name}, not a {encoder.name}")
            if isinstance(network := network_of(donated), FastEncoder):
                encoder.initialize(X=sample)
                network.keep_layers(network_of(encoder).settings["depth"])
            set_network(encoder, network)
            start_pointer(self.model, sample)
        self.cfg.update(labels=list(THIRD_PERSON), threshold=_UNTUNED_THRESHOLD)
        self._ready = True


def _expected_gaps(doc: Doc, written: str, text: Antecedents) -> dict[int, float]:
    """Return the probability of a third person where `dropped_pronouns` put or held back a mark."""
    return {
        int(text.transcript.offsets.searchsorted(mark.offset)): sum(
            score for label, score in mark.alternatives if label in THIRD_PERSON
        )
        for mark in marks_of(doc, written)
    }


def _placed(pointed: Pointed, text: Antecedents, written: str) -> list[Placed]:
    """Return a referent by offsets, unless it fills a gap in a sentence that names it already."""
    transcript = text.transcript
    offset, start, end = transcript.offsets[[pointed.slot, pointed.start, pointed.end]].tolist()
    name, length = written[start:end].rstrip(), 0
    sentence = text.sentence_slots.searchsorted(pointed.slot, side="right") - 1
    if pointed.written:
        # Spaced text may part 他 from its 们.
        length = len(pointed.label) + (len(pointed.label) > 1 and written[offset + 1].isspace())
    elif fold(name) in transcript.text[slice(*text.sentence_starts[sentence : sentence + 2])]:
        return []
    return [(Referent(offset, length, pointed.label, name, pointed.score), start)]


def _labelled_sentences(
    doc: int, text: Antecedents, example: Example
) -> Iterator[LabelledSentence]:
    gold, written = read_gold_referents(example.reference), text_of(example.predicted)
    if written != text_of(example.reference):
        raise InputError(f"the gold Doc's text differs from the input's: {written[:30]!r}")
    turns, transcript = turns_of(example.predicted, written), text.transcript
    for sentence, (first, end) in enumerate(pairwise(text.sentence_slots.tolist())):
        turn = turns[transcript.turns[text.sentence_starts[sentence]]]
        if first < end and turn.start in gold:
            slots = (
                (int(transcript.offsets.searchsorted(turn.start + it.offset)), it)
                for it in gold[turn.start]
            )
            yield LabelledSentence(doc, sentence, {at: it for at, it in slots if first <= at < end})
