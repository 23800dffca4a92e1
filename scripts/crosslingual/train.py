"""Training the cross-lingual systems."""

from collections.abc import Sequence
from pathlib import Path

from scripts.common.running import add_max_steps, add_paths, script_parser
from scripts.common.runs import train_unless_finished
from scripts.crosslingual.systems import configure
from spacy_dpr.cli.common import add_gpu_option, dispatch_step
from spacy_dpr.crosslingual.pairs import pair_named
from spacy_dpr.errors import InputError


def crosslingual_train(
    configs: Path,
    corpus: Path,
    output: Path,
    pairs: list[str],
    systems: list[str],
    max_steps: int | None,
    gpu_id: int,
) -> None:
    """Train each system for each pair, unless it is finished with this config and data."""
    runs = {
        output / pair.name / system: configure(system, configs, pair.name, corpus / pair.name)
        for pair in map(pair_named, pairs)
        for system in systems
    }
    for folder, config in runs.items():
        for path in (Path(config["paths"][split]) for split in ("train", "dev")):
            if not path.is_file():
                raise InputError(f"{path}: no such file; run `spacy project run crosslingual-data`")
        if max_steps:
            config["training"]["max_steps"] = max_steps
        train_unless_finished(config, folder, gpu_id=gpu_id)


def main(argv: Sequence[str] | None = None) -> int:
    parser = script_parser(crosslingual_train)
    add_paths(parser, "configs", "corpus", "output")
    parser.add_argument("--pairs", type=str.split, required=True)
    parser.add_argument("--systems", type=str.split, required=True)
    add_max_steps(parser)
    add_gpu_option(parser)
    return dispatch_step(parser, argv)


if __name__ == "__main__":
    raise SystemExit(main())
