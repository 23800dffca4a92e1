"""Assembling the referents' data."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from scripts.common.running import add_paths, script_parser
from scripts.referents.public import public_referents
from spacy_dpr.cli.common import dispatch_step, save, save_split
from spacy_dpr.text.conversation import Conversation, Utterance
from spacy_dpr.training.follow_ups import read_follow_ups

#: The speaker of each of several lines that the user might say next.
_ALTERNATIVE = "alt"


def endings(conversation: Conversation) -> Iterator[Conversation]:
    """Yield a context with each of its alternative last lines."""
    context = [line for line in conversation.utterances if line.speaker != _ALTERNATIVE]
    for line in conversation.utterances[len(context) :]:
        last = Utterance(line.text, "user", referents=line.referents)
        yield conversation.with_utterances([*context, last])


def referents_data(written: Path, public: Path, output: Path) -> None:
    """Write our follow-ups' splits, and the referents that the public corpora's labels imply."""
    contrasts = [it for talk in read_follow_ups(written / "contrasts") for it in endings(talk)]
    train, dev = (read_follow_ups(written / split) for split in ("train", "dev"))
    save_split(output, train + contrasts, dev)
    save(output / "public.spacy", list(public_referents(public)))


def main(argv: Sequence[str] | None = None) -> int:
    parser = script_parser(referents_data)
    add_paths(parser, "written", "public", "output")
    return dispatch_step(parser, argv)


if __name__ == "__main__":
    raise SystemExit(main())
