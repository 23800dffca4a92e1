import os
import sys
from itertools import count, islice

import pytest

from spacy_dpr.inference import processes
from spacy_dpr.text.conversation import Utterance


def group(number):
    return [[Utterance("到哪儿了？", "A"), Utterance(f"刚下地铁{number}", "B")], []]


def test_two_processes_keep_the_order_and_read_a_bounded_way_ahead(overfit):
    read = count()
    two = list(islice(processes.annotate_groups(overfit, map(group, read), 2), 12))
    assert two == list(processes.annotate_groups(overfit, map(group, range(12)), 1))
    assert two[-1][0][0].marks
    assert next(read) < 20


@pytest.mark.skipif(sys.platform != "linux", reason="needs workers that inherit the patch")
def test_a_dead_worker_is_an_error_and_no_hang(overfit, monkeypatch):
    monkeypatch.setattr(processes, "annotate_group", lambda *_: os._exit(1))
    with pytest.raises(ChildProcessError, match="a worker process died"):
        list(processes.annotate_groups(overfit, map(group, range(3)), 2))
