"""Annotating conversations in several processes.

`nlp.pipe(n_process=...)` serializes each Doc both ways.
Here only the texts go out, and only the marks come back.
"""

import multiprocessing
import signal
import sys
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool

import torch
from spacy.language import Language

from .annotations import AnnotatedTurn, annotated_turns
from .characters import has_chinese
from .dialogue import Utterance
from .turns import make_doc

#: Conversations that are annotated together, and each one's result.
Group = Sequence[Sequence[Utterance]]
Annotated = list[list[AnnotatedTurn]]

_worker: dict[str, Language] = {}


def _as_written(turn: AnnotatedTurn, text: str) -> AnnotatedTurn:
    """Count offsets in the untrimmed text. Text with no Chinese gets no marks."""
    indent = len(text) - len(text.lstrip())
    marks = turn.marks if has_chinese(text) else ()
    shifted = tuple(mark._replace(offset=mark.offset + indent) for mark in marks)
    return turn._replace(text=text, marks=shifted)


def annotate_group(nlp: Language, group: Group) -> Annotated:
    """Return a turn for each utterance that is not blank, with that utterance's own text."""
    docs = (
        make_doc(nlp, ({"text": each.text, "speaker": each.speaker} for each in utterances))
        for utterances in group
    )
    annotated = map(annotated_turns, nlp.pipe(docs, batch_size=max(len(group), 1)))
    return [
        [_as_written(each, utterances[each.turn.number].text) for each in turns]
        for utterances, turns in zip(group, annotated, strict=True)
    ]


def _start_worker(nlp: Language) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    torch.set_num_threads(1)
    _worker["nlp"] = nlp


def _work(group: Group) -> Annotated:
    return annotate_group(_worker["nlp"], group)


def annotate_groups(nlp: Language, groups: Iterable[Group], n_process: int) -> Iterator[Annotated]:
    """Yield each group's result in order, reading only a few groups ahead."""
    if n_process == 1:
        yield from (annotate_group(nlp, group) for group in groups)
        return
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else None)
    pool = ProcessPoolExecutor(n_process, context, _start_worker, (nlp,))
    running: deque[Future[Annotated]] = deque()
    try:
        for group in groups:
            running.append(pool.submit(_work, group))
            if len(running) > 2 * n_process:
                yield running.popleft().result()
        yield from (future.result() for future in running)
    except BrokenProcessPool as error:
        raise ChildProcessError("a worker process died, perhaps for want of memory") from error
    finally:
        pool.shutdown(cancel_futures=True)
