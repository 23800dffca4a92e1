"""Long runs that resume, and are skipped once they are finished."""

import sys
from collections.abc import Iterable
from io import BytesIO
from pathlib import Path
from typing import Any

import torch
from thinc.api import Config

from spacy_dpr.formats.atomic import write_bytes
from spacy_dpr.training.checkpoint import Checkpoint
from spacy_dpr.training.resume import fingerprint_of, train_resumably

#: The file that marks a finished run, and holds its fingerprint.
FINISHED = "finished"


def train_unless_finished(config: Config, output: Path, *, gpu_id: int = -1) -> None:
    """Train, unless `output` holds a finished run with this config and data."""
    finished = Checkpoint(output / FINISHED, fingerprint_of(config))
    if finished.is_current:
        return
    print(f"Training {output}", file=sys.stderr)
    finished.remove()
    write_bytes(output / "config.cfg", config.to_bytes(interpolate=False))
    train_resumably(output / "config.cfg", output, overrides={}, gpu_id=gpu_id)
    finished.save()


def save_tensors(checkpoint: Checkpoint, value: object) -> None:
    buffer = BytesIO()
    torch.save(value, buffer)
    checkpoint.save(buffer.getvalue())


def load_tensors(checkpoint: Checkpoint) -> Any:
    """Return what `save_tensors` saved, on the CPU, or None if it was for other inputs."""
    data = checkpoint.load()
    return data and torch.load(BytesIO(data), map_location="cpu", weights_only=True)


def save_states(checkpoint: Checkpoint, step: int, parts: Iterable[Any]) -> None:
    """Save the states of networks and optimizers after a step."""
    save_tensors(checkpoint, (step, [part.state_dict() for part in parts]))


def restore_states(checkpoint: Checkpoint, parts: Iterable[Any]) -> int:
    """Load what `save_states` saved, if anything, and return the steps that are done."""
    done, states = load_tensors(checkpoint) or (0, [])
    for part, state in zip(parts, states, strict=bool(done)):
        part.load_state_dict(state)
    return done
