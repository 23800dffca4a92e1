import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

# Workers that never finish, and say when they have started.
SCRIPT = """
import pathlib, signal, sys, time
from spacy_dpr.cli import main
from spacy_dpr.inference import processes
processes.annotate_group = lambda *_: (pathlib.Path("started").touch(), time.sleep(600))
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits "ignore"
sys.exit(main(["annotate", "in.txt", "-o", "out/restored.txt", "--n-process", "2"]))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs workers that inherit the patch")
@pytest.mark.parametrize("signals", [[signal.SIGINT] * 2, [signal.SIGTERM]])
def test_a_signal_leaves_no_worker_and_no_file(tmp_path, signals):
    (tmp_path / "in.txt").write_text("到哪儿了？\n" * 20_000, encoding="utf-8")
    command = [sys.executable, "-c", SCRIPT]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE) as process:
        while not (tmp_path / "started").exists():
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.05)
        # From Python 3.14, multiprocessing's resource tracker is a child too.
        workers = [it for it in psutil.Process(process.pid).children() if it.cmdline() == command]
        for number in signals:
            os.kill(process.pid, number)
        errors = process.communicate(timeout=60)[1]
    assert (process.returncode, errors) == (128 + signals[0], b"")
    assert len(workers) == 2
    assert not any(worker.is_running() for worker in workers)
    assert list(tmp_path.glob("out/*")) == []
