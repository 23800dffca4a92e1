"""Measuring whether referents help to retrieve KdConv's knowledge."""

import json
import re
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from rank_bm25 import BM25Okapi
from spacy.language import Language

from scripts.common.running import add_paths, script_parser
from spacy_dpr import restore_messages
from spacy_dpr.cli.common import dispatch_step, markdown_table, write_output
from spacy_dpr.pipeline.loading import load_pipeline, set_resolving

_TOPICS = ("film", "music", "travel")
_RANKS = (1, 5)


def _terms(text: str) -> list[str]:
    """Return the characters and their pairs, which is the usual index of Chinese."""
    runs = re.findall(r"\w+", text.lower())
    return [
        run[at : at + size] for run in runs for size in (1, 2) for at in range(len(run) - size + 1)
    ]


def _entries(message: dict[str, Any]) -> set[tuple[str, str]]:
    return {(attr["name"], attr["attrname"]) for attr in message.get("attrs", ())}


def _hits(nlp: Language, dialogues: Sequence[Any]) -> Iterator[np.ndarray]:
    """Yield [queries, ranks] for each question whose answer uses a knowledge entry."""
    entries = sorted(
        {it for talk in dialogues for said in talk["messages"] for it in _entries(said)}
    )
    index = BM25Okapi([_terms(" ".join(entry)) for entry in entries])
    by_term = cache(lambda term: index.get_scores([term]))
    for dialogue in dialogues:
        messages = dialogue["messages"]
        texts = [message["message"] for message in messages]
        spoken = [("user" if turn % 2 else "assistant", text) for turn, text in enumerate(texts)]
        for turn, (_, resolved) in enumerate(restore_messages(nlp, spoken)[:-1]):
            if (
                turn
                and texts[turn].endswith(("？", "?"))
                and (gold := _entries(messages[turn + 1]))
            ):
                queries = (texts[turn], " ".join(texts[: turn + 1]), resolved)
                scores = [
                    sum(map(by_term, _terms(query)), np.zeros(len(entries))) for query in queries
                ]
                best = np.argsort(-np.array(scores), axis=1, kind="stable")[:, : max(_RANKS)]
                found = np.array([[entries[at] in gold for at in row] for row in best])
                yield np.stack([found[:, :rank].any(1) for rank in _RANKS], axis=1)


def retrieval(public: Path) -> None:
    """Print BM25's recall of the entry that answers each question of the test dialogues."""
    nlp = load_pipeline("fast", lookahead=0)
    set_resolving(nlp, True)
    paths = (public / f"kdconv/data/{topic}/test.json" for topic in _TOPICS)
    hits = [hit for path in paths for hit in _hits(nlp, json.loads(path.read_bytes()))]
    names = ("The question as written", "With its history in front", "`resolved_text`")
    rows = ([name, *row] for name, row in zip(names, np.mean(hits, axis=0).tolist(), strict=True))
    header = [f"Query, for {len(hits):,} questions", *(f"Recall at {rank}" for rank in _RANKS)]
    write_output(None, markdown_table(header, rows))


def main(argv: Sequence[str] | None = None) -> int:
    parser = script_parser(retrieval)
    add_paths(parser, "public")
    return dispatch_step(parser, argv)


if __name__ == "__main__":
    raise SystemExit(main())
