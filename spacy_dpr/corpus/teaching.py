"""Labelling text with a teacher's probabilities, for a student to learn from."""

from collections.abc import Sequence

import numpy as np
import torch
from spacy.language import Language

from ..dialogue import Conversation, Mark, flatten
from ..gold import Gold, to_conversation
from ..pipelines import component_of
from ..wrapping import device_of, has_native_bfloat16

#: Smaller probabilities are not stored, and count as "no pronoun".
_FLOOR = 0.005


def teach(nlp: Language, conversations: Sequence[Conversation]) -> list[Conversation]:
    """Return the conversations with soft marks. A mark already there is kept, as a certain one."""
    teacher = component_of(nlp)
    labels = teacher.labels
    texts, known = zip(*map(flatten, conversations), strict=True)
    docs = [nlp.make_doc(text) for text in texts]
    marks: list[list[Mark]] = [[] for _ in docs]
    device = device_of(teacher.model.layers[-1])
    with torch.autocast(device.type, torch.bfloat16, enabled=has_native_bfloat16(device)):
        for index, offsets, marginals in teacher.marginals(docs):
            for slot, label in zip(*np.nonzero(marginals[:, 1:] >= _FLOOR), strict=True):
                score = float(marginals[slot, label + 1])
                marks[index].append(Mark(int(offsets[slot]), labels[label], score))
    taught = []
    for doc, own, certain in zip(docs, marks, known, strict=True):
        taken = {mark.offset for mark in certain}
        merged = sorted([*certain, *(mark for mark in own if mark.offset not in taken)])
        taught.append(to_conversation(doc, Gold(merged, "soft")))
    return taught
