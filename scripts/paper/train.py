"""Training the paper's systems, each at the best learning rate of its family."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import srsly
from spacy.util import is_package, load_config
from thinc.api import Config

from scripts.common.running import add_max_steps, add_paths, script_parser
from scripts.common.runs import train_unless_finished
from scripts.paper.systems import SYSTEMS, runs_of, seen_by
from spacy_dpr.cli.common import add_gpu_option, dispatch_step, note
from spacy_dpr.errors import InputError, require_extra
from spacy_dpr.formats.labelled import write_labelled
from spacy_dpr.pipeline.dropped_pronouns import NAME

#: The search tries these multiples of the config's rate, each for about an epoch of our corpus.
_RATE_FACTORS = (1 / 3, 1, 3, 9)
_SEARCH_STEPS = 600
#: Development F is measured at this threshold. The best path's F goes on rising while a model
#: overfits, because it marks more readily.
_THRESHOLD = 0.25


def _rate_setting(config: Config) -> tuple[dict[str, Any], str]:
    """Return where the learning rate is: in the optimizer, or in its schedule."""
    optimizer = config["training"]["optimizer"]
    if isinstance(schedule := optimizer["learn_rate"], dict):
        return schedule, "initial_rate"
    return optimizer, "learn_rate"


@dataclass(frozen=True)
class _Trainer:
    base: Config
    corpus: Path
    output: Path
    gpu_id: int

    def train(self, name: str, folder: Path, *, rate: float, steps: int, seed: int = 0) -> float:
        """Train a system unless it is finished, and return its best development score."""
        system = SYSTEMS[name]
        config = system.configure(self.base)
        config["system"]["seed"] += seed
        config["training"]["max_steps"] = steps
        section, key = _rate_setting(config)
        section[key] = rate
        config["initialize"]["components"][NAME]["threshold"] = _THRESHOLD
        for split in ("train", "dev"):
            path = self.corpus / f"{split}.spacy"
            if not system.speakers:
                write_labelled(folder / path.name, seen_by(system, path))
            config["paths"][split] = str(path if system.speakers else folder / path.name)
        train_unless_finished(config, folder, gpu_id=self.gpu_id)
        scores = srsly.read_json(folder / "model-best/meta.json")["performance"]
        weights = config["training"]["score_weights"]
        return sum((scores.get(key) or 0) * weight for key, weight in weights.items())

    def best_rate(self, family: str) -> float:
        """Search on the first system that has this encoder."""
        name = next(name for name, system in SYSTEMS.items() if system.encoder == family)
        section, key = _rate_setting(self.base)
        steps = min(self.base["training"]["max_steps"] or _SEARCH_STEPS, _SEARCH_STEPS)
        scores = {
            rate: self.train(name, self.output / f"search/{name}-{rate:g}", rate=rate, steps=steps)
            for rate in (float(f"{section[key] * factor:.2g}") for factor in _RATE_FACTORS)
        }
        note(f"{name}: " + ", ".join(f"{score:.1%} at {rate:g}" for rate, score in scores.items()))
        return max(scores, key=scores.__getitem__)


def paper_train(
    base_config: Path,
    corpus: Path,
    output: Path,
    vectors: str,
    systems: list[str],
    max_steps: int | None,
    gpu_id: int,
) -> None:
    """Train each system that is not yet finished with this config and data."""
    base = load_config(base_config, interpolate=False)
    if base["nlp"]["tokenizer"]["segmenter"] == "jieba":
        require_extra("paper", "jieba")
    if vectors:
        if not (is_package(vectors) or Path(vectors).is_dir()):
            raise InputError(
                f"{vectors}: no such pipeline to take word vectors from; run `spacy download "
                f"{vectors}`, or leave paper_vectors empty to start from random ones"
            )
        base["paths"]["vectors"] = vectors
    if max_steps:
        base["training"]["max_steps"] = max_steps
    trainer = _Trainer(base, corpus, output, gpu_id)
    rates: dict[str, float] = {}
    for name in systems:
        if (family := SYSTEMS[name].encoder) not in rates:
            rates[family] = trainer.best_rate(family)
        for seed, folder in enumerate(runs_of(name, output)):
            steps = base["training"]["max_steps"]
            trainer.train(name, folder, rate=rates[family], steps=steps, seed=seed)


def main(argv: Sequence[str] | None = None) -> int:
    parser = script_parser(paper_train)
    add_paths(parser, "base_config", "corpus", "output")
    parser.add_argument("--vectors", default="", help="a spaCy pipeline that has word vectors")
    parser.add_argument("--systems", nargs="+", choices=SYSTEMS, default=list(SYSTEMS))
    add_max_steps(parser)
    add_gpu_option(parser)
    return dispatch_step(parser, argv)


if __name__ == "__main__":
    raise SystemExit(main())
