"""spaCy's training loop, with a checkpoint to resume from."""

import hashlib
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import srsly
from spacy.language import Language
from spacy.training.initialize import init_nlp
from spacy.training.loop import train
from spacy.util import load_config, registry
from thinc.api import Config, ConfigValidationError

from ..errors import InputError
from ..formats.atomic import write_bytes
from ..pipeline.loading import use_gpu

_CHECKPOINT = "checkpoint.bin"
_ON_STEP = "spacy_dpr.on_step.v1"
_step_listeners: list[Callable[[int], None]] = []


@registry.callbacks(_ON_STEP)
def make_step_callback() -> Callable[[Language, dict[str, Any]], None]:
    """Let `train_resumably` save its checkpoints. Under `spacy train` it does nothing."""

    def on_step(nlp: Language, info: dict[str, Any]) -> None:
        for listener in _step_listeners:
            listener(info["step"])

    return on_step


def _fix_optimizer(nlp: Language) -> Language:
    config = nlp.config
    config["training"]["optimizer"] = config.interpolate()["training"]["optimizer"]
    return nlp


@registry.callbacks("spacy_dpr.fix_optimizer.v1")
def make_optimizer_fixer() -> Callable[[Language], Language]:
    """Fill in the optimizer's variables on saving, or `nlp.resume_training()` would fail."""
    return _fix_optimizer


def fingerprint_of(config: Config) -> str:
    """Identify a run by its settings and its data."""
    digest = hashlib.sha256(config.to_str().encode())
    for name in ("train", "dev", "extra"):
        if path := config["paths"].get(name):
            for file in sorted([Path(path), *Path(path).rglob("*")]):
                if file.is_file():
                    digest.update(file.read_bytes())
    return digest.hexdigest()


def train_resumably(
    config_path: Path, output: Path, *, overrides: dict[str, Any], gpu_id: int = -1
) -> None:
    """Train as `spacy train` does. The same call after an interruption goes on where it stopped.

    The weights and the learning rate resume; Adam's moments and the choice of the best model
    start again.
    """
    if not config_path.is_file():
        raise InputError(f"{config_path}: no such config file")
    use_gpu(gpu_id)
    try:
        config = load_config(config_path, overrides=overrides, interpolate=False)
        fingerprint = fingerprint_of(config.interpolate())
        nlp = init_nlp(config, use_gpu=gpu_id)
    except ConfigValidationError as error:
        raise InputError(f"{config_path}: {str(error).strip()}") from error
    checkpoint = output / _CHECKPOINT
    saved = srsly.read_msgpack(checkpoint) if checkpoint.exists() else {}
    done = saved["step"] if saved.get("fingerprint") == fingerprint else 0

    settings = nlp.config.interpolate()["training"]
    if done:
        print(f"Resuming after step {done}", file=sys.stderr)
        nlp.from_bytes(saved["pipeline"], exclude=["vocab"])
        settings = _remaining(settings, done)
    # spaCy evaluates on multiples of eval_frequency only, so a short run would never be scored.
    steps, frequency = settings["max_steps"], settings["eval_frequency"]
    if steps and steps < frequency:
        settings["eval_frequency"] = steps
    nlp.config["training"] = settings

    def save(step: int) -> None:
        if 0 < step != steps and step % min(frequency, 100) == 0:
            pipeline = nlp.to_bytes(exclude=["vocab"])
            state = {"fingerprint": fingerprint, "step": done + step, "pipeline": pipeline}
            write_bytes(checkpoint, srsly.msgpack_dumps(state))

    _step_listeners.append(save)
    settings["before_update"] = settings["before_update"] or {"@callbacks": _ON_STEP}
    output.mkdir(parents=True, exist_ok=True)
    try:
        train(nlp, output, use_gpu=gpu_id, stdout=sys.stdout, stderr=sys.stderr)
    finally:
        _step_listeners.remove(save)
    checkpoint.unlink(missing_ok=True)


def _remaining(settings: dict[str, Any], done: int) -> dict[str, Any]:
    """Return the training settings for what is left of a run."""
    settings["seed"] = (settings["seed"] or 0) + done
    if settings["max_steps"]:
        settings["max_steps"] -= done
    rate = settings["optimizer"].get("learn_rate")
    if isinstance(rate, dict) and rate["@schedules"] == "warmup_linear.v1":
        left = max(rate["total_steps"] - done, 1)
        rate["initial_rate"] *= min(left / max(rate["total_steps"] - rate["warmup_steps"], 1), 1)
        rate.update(total_steps=left, warmup_steps=min(rate["warmup_steps"], left // 10))
    return settings


def config_overrides(corpus: Path, settings: Iterable[str]) -> dict[str, Any]:
    """Read `section.key=value` settings. An empty value leaves the config's own."""
    overrides = {
        "paths.train": str(corpus / "train.spacy"),
        "paths.dev": str(corpus / "dev.spacy"),
    }
    for setting in settings:
        key, _, value = setting.partition("=")
        if value:
            try:
                overrides[key] = srsly.json_loads(value)
            except ValueError:
                overrides[key] = value
    return overrides
