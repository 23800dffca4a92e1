"""Training the paper's systems."""

from collections.abc import Sequence
from pathlib import Path

from spacy.util import load_config

from scripts.common.running import add_max_steps, add_paths, script_parser
from scripts.common.runs import train_unless_finished
from scripts.paper.systems import SYSTEMS, seen_by
from spacy_dpr.cli.common import add_gpu_option, dispatch_step
from spacy_dpr.errors import require_extra
from spacy_dpr.formats.labelled import write_labelled


def paper_train(
    base_config: Path, corpus: Path, output: Path, max_steps: int | None, gpu_id: int
) -> None:
    """Train each system that is not yet finished with this config and data."""
    base = load_config(base_config, interpolate=False)
    if base["nlp"]["tokenizer"]["segmenter"] == "jieba":
        require_extra("paper", "jieba")
    if max_steps:
        base["training"]["max_steps"] = max_steps
    for name, system in SYSTEMS.items():
        config, folder = system.configure(base), output / name
        for split in ("train", "dev"):
            path = corpus / f"{split}.spacy"
            if not system.speakers:
                write_labelled(folder / path.name, seen_by(system, path))
            config["paths"][split] = str(path if system.speakers else folder / path.name)
        train_unless_finished(config, folder, gpu_id=gpu_id)


def main(argv: Sequence[str] | None = None) -> int:
    parser = script_parser(paper_train)
    add_paths(parser, "base_config", "corpus", "output")
    add_max_steps(parser)
    add_gpu_option(parser)
    return dispatch_step(parser, argv)


if __name__ == "__main__":
    raise SystemExit(main())
