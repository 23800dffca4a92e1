"""Annotating conversations in several processes.

`nlp.pipe(n_process=...)` serializes each Doc both ways. Here only the texts go out, and only the
marks come back. The standard pools are no use: one waits for ever for a dead worker, and the other
cannot stop a busy one.
"""

import multiprocessing
import signal
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from multiprocessing.connection import Connection, wait
from typing import Any

import torch
from spacy.language import Language

from .conversations import Annotated, Group, annotate_group


def _work(nlp: Language, parent: Connection, inherited: Sequence[Connection]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    torch.set_num_threads(1)
    for connection in inherited:
        connection.close()  # so that the pipe ends if the parent is killed
    with suppress(EOFError, ConnectionError):
        while True:
            group = parent.recv()
            try:
                result: Annotated | Exception = annotate_group(nlp, group)
            except Exception as error:
                result = error
            parent.send(result)


def _start_workers(nlp: Language, count: int, stack: ExitStack) -> list[Connection]:
    """Start workers that end with the stack, whatever they are doing."""
    context: Any = multiprocessing.get_context("fork" if sys.platform == "linux" else None)
    connections: list[Connection] = []
    for _ in range(count):
        ours, theirs = context.Pipe()
        connections.append(stack.enter_context(ours))
        worker = context.Process(target=_work, args=(nlp, theirs, connections), daemon=True)
        with theirs:
            worker.start()
        stack.callback(worker.join)
        stack.callback(worker.kill)
    return connections


def _exchange(idle: list[Any], groups: Iterable[Group]) -> Iterator[Annotated | Exception]:
    numbered, ahead = enumerate(groups), 2 * len(idle)
    busy: dict[Any, int] = {}
    done: dict[int, Annotated | Exception] = {}
    due, waiting = 0, next(numbered, None)
    while waiting or busy or done:
        if waiting and idle and waiting[0] < due + ahead:
            busy[worker := idle.pop()] = waiting[0]
            _call(worker.send, waiting[1])
            waiting = next(numbered, None)
        elif due in done:
            yield done.pop(due)
            due += 1
        else:
            for worker in wait(list(busy)):
                done[busy.pop(worker)] = _call(worker.recv)  # type: ignore[union-attr]
                idle.append(worker)


def _call(transfer: Any, *arguments: Any) -> Any:
    try:
        return transfer(*arguments)
    except (EOFError, OSError) as error:
        raise ChildProcessError("a worker process died, perhaps for want of memory") from error


def annotate_groups(nlp: Language, groups: Iterable[Group], n_process: int) -> Iterator[Annotated]:
    """Yield each group's result in order, reading only a few groups ahead."""
    if n_process == 1:
        yield from (annotate_group(nlp, group) for group in groups)
        return
    with ExitStack() as stack:
        for result in _exchange(_start_workers(nlp, n_process, stack), groups):
            if isinstance(result, Exception):
                raise result
            yield result
