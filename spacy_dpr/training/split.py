"""Splitting a corpus by conversation, the same way every time."""

import hashlib
from collections.abc import Sequence

from ..errors import InputError
from ..text.conversation import Conversation

#: The share of a large corpus that is held out for development.
DEV_SHARE = 0.04


def split_hash(conversation: Conversation) -> float:
    """Return a number from 0 to 1 that depends on the text alone, for stable splits."""
    text = "\n".join(utterance.text for utterance in conversation.utterances)
    return int(hashlib.sha256(text.encode()).hexdigest()[:8], 16) / 16**8


def hold_out(
    conversations: Sequence[Conversation], dev_share: float
) -> tuple[list[Conversation], list[Conversation]]:
    """Return training and development conversations, with marks in both."""
    train = [
        conversation for conversation in conversations if conversation.supervision != "complete"
    ]
    complete = [
        conversation for conversation in conversations if conversation.supervision == "complete"
    ]
    marked = [
        conversation
        for conversation in complete
        if any(line.marks for line in conversation.utterances)
    ]
    hashes = sorted({split_hash(conversation) for conversation in marked})
    if len(hashes) < 2:
        raise InputError(
            f"training needs two different conversations with marks, one of them for development, "
            f"and the data has {len(hashes)}: put [doc] between conversations"
        )
    dev: list[Conversation] = []
    for conversation in complete:
        number = split_hash(conversation)
        held_out = number != hashes[-1] and (number < dev_share or number == hashes[0])
        (dev if held_out else train).append(conversation)
    return train, dev
