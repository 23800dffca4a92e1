"""Splitting a corpus by conversation, the same way every time."""

import hashlib
import math
from collections.abc import Iterable, Sequence

from ..errors import InputError
from ..text.conversation import Conversation

#: The share of a large corpus that is held out for development.
DEV_SHARE = 0.04
#: Development data with fewer marks gives scores that are mostly noise.
ENOUGH_MARKS = 100


def split_hash(conversation: Conversation) -> float:
    """Return a number from 0 to 1 that depends on the text alone, for stable splits."""
    text = "\n".join(utterance.text for utterance in conversation.utterances)
    return int(hashlib.sha256(text.encode()).hexdigest()[:8], 16) / 16**8


def count_marks(conversations: Iterable[Conversation]) -> int:
    """Count the marks of the fully labelled conversations."""
    complete = (talk for talk in conversations if talk.supervision == "complete")
    return sum(len(line.marks) for talk in complete for line in talk.utterances)


def dev_share_for(conversations: Sequence[Conversation]) -> float:
    """Return a share that holds out enough marks, or else a quarter of them."""
    wanted, last = min(ENOUGH_MARKS, count_marks(conversations) / 4), 0.0
    for conversation in sorted(conversations, key=split_hash):
        if wanted <= 0:
            break
        wanted, last = wanted - count_marks([conversation]), split_hash(conversation)
    return max(math.nextafter(last, 1), 0.1 if len(conversations) < 1000 else DEV_SHARE)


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
