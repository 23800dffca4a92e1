"""spaCy's training loop, with a checkpoint to resume from."""

import sys
from collections.abc import Callable, Iterable
from itertools import islice
from pathlib import Path
from typing import Any

import srsly
from spacy.language import Language
from spacy.training.initialize import init_nlp
from spacy.training.loop import train
from spacy.util import load_config, registry
from thinc.api import Config, ConfigValidationError

from ..errors import InputError
from ..pipeline.loading import use_gpu
from .checkpoint import Checkpoint, fingerprint

_CHECKPOINT = "checkpoint.bin"
_ON_STEP = "spacy_dpr.on_step.v1"
_RESUMED = "spacy_dpr.resumed_schedule.v1"
#: The attribute of a training `nlp` that holds the function that saves its checkpoints.
_SAVER = "_spacy_dpr_save_checkpoint"
#: Adam's moments start again after an interruption, so the rate climbs back over these steps.
_WARMUP = 10
_StepCallback = Callable[[Language, dict[str, Any]], None]


@registry.callbacks(_ON_STEP)
def make_step_callback(then: _StepCallback | None = None) -> _StepCallback:
    """Let `train_resumably` save its checkpoints. Under `spacy train` it saves none.

    then: The config's own `before_update` callback.
    """

    def on_step(nlp: Language, info: dict[str, Any]) -> None:
        if save := getattr(nlp, _SAVER, None):
            save(info["step"])
        if then is not None:
            then(nlp, info)

    return on_step


@registry.schedules(_RESUMED)
def resumed_schedule(schedule: Iterable[float], done: int) -> Iterable[float]:
    """Go on with any schedule after `done` steps."""
    for step, rate in enumerate(islice(schedule, done, None), 1):
        yield rate * min(step / _WARMUP, 1)


def _fix_optimizer(nlp: Language) -> Language:
    config = nlp.config
    config["training"]["optimizer"] = config.interpolate()["training"]["optimizer"]
    return nlp


@registry.callbacks("spacy_dpr.fix_optimizer.v1")
def make_optimizer_fixer() -> Callable[[Language], Language]:
    """Fill in the optimizer's variables, without which `nlp.create_optimizer()` fails."""
    return _fix_optimizer


def fingerprint_of(config: Config) -> str:
    """Identify a run by its settings and its data."""
    paths = (config["paths"].get(name) for name in ("train", "dev", "extra"))
    return fingerprint(config.to_str(), *(Path(path) for path in paths if path))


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
        checkpoint = Checkpoint(output / _CHECKPOINT, fingerprint_of(config.interpolate()))
        nlp = init_nlp(config, use_gpu=gpu_id)
    except ConfigValidationError as error:
        raise InputError(f"{config_path}: {str(error).strip()}") from error
    data = checkpoint.load()
    saved = srsly.msgpack_loads(data) if data else {}
    done = saved.get("step", 0)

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
            checkpoint.save(srsly.msgpack_dumps({"step": done + step, "pipeline": pipeline}))

    setattr(nlp, _SAVER, save)
    callback = settings["before_update"]
    if not callback or callback.get("@callbacks") != _ON_STEP:
        settings["before_update"] = {"@callbacks": _ON_STEP, "then": callback}
    output.mkdir(parents=True, exist_ok=True)
    train(nlp, output, use_gpu=gpu_id, stdout=sys.stdout, stderr=sys.stderr)
    checkpoint.remove()


def _remaining(settings: dict[str, Any], done: int) -> dict[str, Any]:
    """Return the training settings for what is left of a run."""
    settings["seed"] = (settings["seed"] or 0) + done
    if settings["max_steps"]:
        settings["max_steps"] -= done
    rate = settings["optimizer"].get("learn_rate")
    if isinstance(rate, dict):
        settings["optimizer"]["learn_rate"] = {
            "@schedules": _RESUMED,
            "schedule": rate,
            "done": done,
        }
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
