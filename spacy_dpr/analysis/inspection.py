"""Looking inside a trained model."""

import numpy as np
import torch
from spacy.tokens import Doc

from ..architectures.batching import Batch
from ..architectures.model import head_of
from ..architectures.plan import InferencePlan
from ..architectures.torch_layer import device_of, network_of
from ..architectures.words import to_utterances, with_contexts
from ..errors import InputError
from ..nn.paper import WordEncoder
from ..pipeline.docs import transcript_of
from ..pipeline.dropped_pronouns import DroppedPronouns


def vertical_transitions(component: DroppedPronouns) -> np.ndarray:
    """Return [earlier label, later label], without "no pronoun"."""
    if component.model.attrs["shape"].chains != "both":
        raise InputError("the model has no vertical chain")
    return network_of(head_of(component.model)).gcrf.vertical.detach().cpu().numpy()[1:, 1:]


@torch.no_grad()
def attention(component: DroppedPronouns, doc: Doc, offset: int) -> tuple[list[str], np.ndarray]:
    """Return what the slot at a character offset can attend to, and [heads, those]."""
    layer, transcript = component.model.get_ref("encoder"), transcript_of(doc)
    network = network_of(layer).eval() if layer.shims else None
    if network is None or not network.shows_attention:
        raise InputError("attention can be shown for the fast, paper and NDPR encoders only")
    if offset not in transcript.offsets:
        raise InputError("no pronoun can stand at the mark: it is inside a token")
    slot = int(transcript.offsets.searchsorted(offset))
    plan = InferencePlan.of(component.model, lookahead=component.lookahead)
    batch = next(
        Batch([doc], [item], planned.causal)
        for planned in plan.batches([doc], {0: transcript})
        for item in planned.items
        if item.window.output_span.start <= transcript.slots[slot] < item.window.output_span.end
    )
    row = slot - batch.slot_ranges[0].start
    if isinstance(network, WordEncoder):
        inputs: object = to_utterances(layer, batch)
        contexts = [context for said, context in with_contexts(layer, batch) for _ in said.words]
        keys = [word for said in contexts[row] for word in said.words]
    else:
        inputs = batch.rows(device_of(layer))
        keys = list(transcript.text[slice(*batch.items[0].window.encoder_span)])
    return keys, network.attention(inputs)[row, :, : len(keys)].cpu().numpy()  # type: ignore[operator]
