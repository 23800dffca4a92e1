"""Training, development and test sets from the public corpora of assets/crosslingual.tsv."""

import hashlib
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

from scripts.common.running import add_paths, script_parser
from spacy_dpr.cli.common import dispatch_step
from spacy_dpr.cli.crosslingual import save
from spacy_dpr.crosslingual.building import build_task
from spacy_dpr.crosslingual.pairs import PAIRS, Pair, pair_named
from spacy_dpr.crosslingual.parallel_text import align, read_columns, read_parallel, to_sentence
from spacy_dpr.crosslingual.sentences import Document, Sentence
from spacy_dpr.crosslingual.taskfile import read_task

#: The pair that has official development and test sets here, and their folders.
OFFICIAL = "en-fr"
_OFFICIAL_SETS = {"dev": "teddev", "test": "discomt-gold"}
#: Documents whose draw is below each number go to that split.
_HELD_OUT = {"dev": 0.04, "test": 0.14}


def _news(public: Path) -> Iterator[Document]:
    folder = public / "news-en-fr" / "examples"
    source, target, links = (
        folder / f"pronoun-test.tok.{end}" for end in ("en", "fr", "en-fr.alig")
    )
    ((sentences, _),) = read_parallel(source, target, PAIRS["en-fr"], alignments=links)
    starts = [int(row[0][1]) for row in read_columns([folder / "doc-boundaries"], None)]
    for number, (start, end) in enumerate(pairwise([*starts, len(sentences)])):
        yield Document(sentences[start:end], f"news-{number}")


def _subtitles(public: Path) -> Iterator[Document]:
    """Each example is a line and the one before it. Examples that overlap are joined."""
    folder = public / "contrastive-en-fr" / "OpenSubs" / "extracted"
    names = [
        f"OpenSubs.{line}.{side}" for line in ("c1.context", "current") for side in ("src", "trg")
    ]
    runs: list[list[tuple[str, str]]] = []
    # Every second line has a wrong pronoun on purpose.
    for row in read_columns([folder / name for name in names], None)[::2]:
        previous, current = (row[0][1], row[1][1]), (row[2][1], row[3][1])
        last = runs[-1][-1] if runs else None
        if last == previous:
            runs[-1].append(current)
        elif last != current:
            runs.append([previous, current])
    for number, run in enumerate(runs):
        sentences = (to_sentence(*texts, PAIRS["en-fr"], tokenized=False) for texts in run)
        yield Document(tuple(sentences), f"subtitles-{number}")


def _german(public: Path) -> Iterator[Document]:
    for corpus in ("Europarl7", "IWSLT2017", "NC-2016"):
        for part in ("dev", "test"):
            folder = public / "docs-en-de" / "data" / corpus
            source, target = (
                folder / f"concatenated_en2de_{part}_{end}.txt" for end in ("en", "de")
            )
            for sentences, number in read_parallel(source, target, PAIRS["en-de"]):
                yield Document(sentences, f"{corpus}-{part}-{number}")


def _reversed(document: Document) -> Document:
    sentences = (
        Sentence(
            sentence.target,
            sentence.source,
            tuple(sorted(link[::-1] for link in sentence.alignments)),
        )
        for sentence in document.sentences
    )
    return Document(tuple(sentences), document.id)


def hold_out(documents: Sequence[Document]) -> dict[str, list[Document]]:
    """Split by a hash of the id. Training loses the examples whose source is also held out."""
    splits: dict[str, list[Document]] = {"train": [], "dev": [], "test": []}
    for document in documents:
        draw = int(hashlib.sha256(str(document.id).encode()).hexdigest()[:8], 16) / 16**8
        name = next((name for name, limit in _HELD_OUT.items() if draw < limit), "train")
        splits[name].append(document)
    held = {
        sentence.source
        for name in _HELD_OUT
        for document in splits[name]
        for sentence in document.sentences
    }
    splits["train"] = [
        Document(kept, id_)
        for sentences, id_ in splits["train"]
        if (
            kept := tuple(
                sentence
                for sentence in sentences
                if not (sentence.classes and sentence.source in held)
            )
        )
    ]
    return splits


def official_file(public: Path, split: str, name: str = "data.csv") -> Path:
    return public / "discomt2015" / "resources" / "test" / _OFFICIAL_SETS[split] / name


def make_splits(public: Path, pair: Pair) -> dict[str, list[Document]]:
    texts = _german(public) if "de" in pair.name else (*_news(public), *_subtitles(public))
    documents = align(list(texts))
    if not pair.name.startswith("en"):
        documents = list(map(_reversed, documents))
    built = build_task(documents, pair)
    if pair.name != OFFICIAL:
        return hold_out(built)
    return {"train": built} | {
        split: read_task(
            official_file(public, split),
            OFFICIAL,
            doc_ids=official_file(public, split, "doc-ids.csv"),
        )
        for split in _OFFICIAL_SETS
    }


def crosslingual_data(public: Path, corpus: Path, pairs: list[str]) -> None:
    """Build each pair's splits. Built ones are kept, as aligning again would change them."""
    for pair in list(map(pair_named, pairs)):
        folder = corpus / pair.name
        if not (folder / "train.spacy").exists():
            splits = make_splits(public, pair)
            # The training set goes last, so an interrupted run starts again.
            for name in ("test", "dev", "train"):
                save(folder / f"{name}.spacy", splits[name], pair)


def main(argv: Sequence[str] | None = None) -> int:
    parser = script_parser(crosslingual_data)
    add_paths(parser, "public", "corpus")
    parser.add_argument("--pairs", type=str.split, required=True)
    return dispatch_step(parser, argv)


if __name__ == "__main__":
    raise SystemExit(main())
