"""The mZPRT corpus (Xu et al. 2022): human labels, for research use only."""

import hashlib
import re
from pathlib import Path

from ..dialogue import Conversation, Mark, Utterance
from ..errors import InputError
from ..formats.decoding import read_text

# A mark is followed by its role, with some typos. Other text in angle brackets is a title.
_MARK = re.compile(
    r"<([我你他她它][们們]?(?:自己)?的?|这个?|那)>(?:_*(?:Pa|Pq|UN|[SOPR])(?![a-z]))?"
)
_FILES = {"subtitles": "Movie_Subtitle", "fiction": "Web_Fiction"}


def _utterance(line: str) -> Utterance:
    pieces = _MARK.split(line.strip())
    marks, offset = [], 0
    for text, label in zip(pieces[::2], pieces[1::2], strict=False):
        offset += len(text)
        marks.append(Mark(offset, label.replace("們", "们")))
    return Utterance("".join(pieces[::2]), None, tuple(marks))


def read_file(path: Path) -> list[Conversation]:
    """Read marks as they are written, reflexives and demonstratives included."""
    blocks = (block.split("\n") for block in read_text(path).split("[doc]"))
    utterances = (tuple(_utterance(line) for line in block if line.strip()) for block in blocks)
    return [Conversation(each) for each in utterances if each]


def read_split(public: Path, split: str) -> dict[str, list[Conversation]]:
    """Return the "dev" or "test" conversations of each domain that has been fetched."""
    folder = public / "mzprt/1_testset_mzprt/raw"
    if not folder.is_dir():
        raise InputError(f"{folder}: not found; run `spacy project run fetch`")

    def forum_split(thread: Conversation) -> str:
        """Threads repeat their opening question, so the question decides."""
        digest = hashlib.sha1(thread.utterances[0].text.encode()).hexdigest()
        return "dev" if int(digest, 16) % 10 < 6 else "test"

    threads = read_file(folder / "Baidu_knows.zh")
    domains = {"forum": [thread for thread in threads if forum_split(thread) == split]}
    for domain, stem in _FILES.items():
        path = folder / f"{stem}_{'valid' if split == 'dev' else 'test'}.zh"
        if path.exists():
            domains[domain] = read_file(path)
    return domains
