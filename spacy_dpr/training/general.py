"""A sample of the project's own corpus, which ships so that fine-tuning keeps general skill."""

from pathlib import Path

from ..formats.labelled import read_labelled
from ..text.conversation import Conversation

GENERAL_FOLDER = Path(__file__).with_name("general_text")


def read_general(split: str) -> list[Conversation]:
    """Read "train", or "dev": chat that no shipped weights were trained on."""
    return read_labelled(GENERAL_FOLDER / f"{split}.txt")
