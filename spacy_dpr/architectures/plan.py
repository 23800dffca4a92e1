"""Resolving an encoder, a lookahead and a runtime into one way of reading text."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from spacy.tokens import Doc
from thinc.api import Model

from ..errors import InputError
from ..text.transcript import Transcript
from ..text.windows import Windowing
from .batching import Batch, DocWindow, group_by_length
from .spec import spec_of
from .torch_layer import network_of

#: ONNX Runtime reads one window at a time, so large batches cost little and spare the GCRF's steps.
_UNPADDED_BUDGET = 16384


@dataclass(frozen=True, kw_only=True)
class InferencePlan:
    """How a model cuts transcripts into batches, and what runs them."""

    windowing: Windowing
    #: Later utterances that a window may hold. None if there is no limit, or a mask sets it.
    lookahead: int | None
    #: Whether a mask hides later turns.
    causal: bool
    #: What really runs, which may be more exact than what was asked for.
    runtime: str
    budget: int | None

    @classmethod
    def of(
        cls, model: Model, *, lookahead: int | None = None, runtime: str = "torch"
    ) -> "InferencePlan":
        encoder = model.get_ref("encoder")
        spec = spec_of(encoder)
        if lookahead is not None and spec.is_listener:
            raise InputError(
                "lookahead cannot limit a listener, whose upstream reads the whole Doc"
            )
        # An encoder that can hide later turns needs no window for each utterance.
        causal, windowing = lookahead == 0 and spec.supports_causal, spec.windowing
        if causal:
            windowing = replace(windowing, size=min(windowing.size, spec.causal_window))
        if runtime == "torch" or not (spec.compile and spec.compile(network_of(encoder), causal)):
            runtime = "torch"
        elif causal:
            # A window's int8 scales depend on all of it, so later turns would not be wholly hidden.
            runtime = "onnx"
        return cls(
            windowing=windowing,
            lookahead=None if causal else lookahead,
            causal=causal,
            runtime=runtime,
            budget=spec.budget if runtime == "torch" else _UNPADDED_BUDGET,
        )

    def windows(self, transcripts: Mapping[int, Transcript], *, origin: int = 0) -> list[DocWindow]:
        """Cut transcripts, keyed by the index of their Doc, into the windows that have slots."""
        windows = (
            DocWindow(index, transcript, window)
            for index, transcript in transcripts.items()
            for window in self.windowing.cut(transcript, self.lookahead, origin)
        )
        return [window for window in windows if window.has_slots]

    def batches(
        self, docs: Sequence[Doc], transcripts: Mapping[int, Transcript]
    ) -> Iterator[Batch]:
        """Yield batches of bounded size that cover the transcripts."""
        return self.grouped(docs, self.windows(transcripts))

    def grouped(self, docs: Sequence[Doc], windows: list[DocWindow]) -> Iterator[Batch]:
        groups = (
            [windows]
            if self.budget is None
            else group_by_length(windows, self.budget, evenly=self.runtime == "torch")
        )
        return (Batch(docs, group, self.causal, self.runtime) for group in groups if group)
