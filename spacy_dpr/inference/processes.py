"""Annotating conversations in several processes.

`nlp.pipe(n_process=...)` serializes each Doc both ways.
Here only the texts go out, and only the marks come back.
"""

import multiprocessing
import signal
import sys
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool

import torch
from spacy.language import Language

from .conversations import Annotated, Group, annotate_group

_worker: dict[str, Language] = {}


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
