"""Writing a trained component into the package."""

from collections.abc import Sequence
from pathlib import Path

import torch
from thinc.api import Model

from scripts.common.mzprt_eval import compare, read_split
from scripts.common.running import add_paths, script_parser
from spacy_dpr.architectures.model import head_of
from spacy_dpr.architectures.torch_layer import network_of
from spacy_dpr.cli.common import dispatch
from spacy_dpr.errors import InputError
from spacy_dpr.formats.atomic import write_bytes
from spacy_dpr.pipeline.loading import component_of, load_pipeline
from spacy_dpr.pipeline.serialization import model_config
from spacy_dpr.text.labels import LABELS
from spacy_dpr.training.threshold import THRESHOLDS, best_threshold


def _trainable(model: Model) -> list[torch.nn.Parameter]:
    networks = (shim._model for layer in model.walk() for shim in layer.shims)
    return [
        parameter
        for network in networks
        for parameter in network.parameters()
        if parameter.requires_grad
    ]


def blend(model: Model, other: Model, share: float) -> None:
    """Move the torch parameters a share of the way to those of a model of the same shape."""
    for own, wanted in zip(_trainable(model), _trainable(other), strict=True):
        own.data = own.data.lerp(wanted.data, share)


def round_to_half(model: Model) -> None:
    """Round the torch parameters to float16 values, which halves their size on disk."""
    for parameter in _trainable(model):
        parameter.data = parameter.data.half().float()


def export(
    pipeline: Path,
    public: Path,
    output: Path,
    earlier_path: str,
    share: float,
    lower: list[list[str]],
) -> None:
    """Write a pipeline's component as shipped weights: in float16, with its model's config.

    The weights are blended with an earlier stage's, which keeps some of what the last one lost.
    The threshold is tuned on the human-labelled development files.
    """
    nlp = load_pipeline(pipeline, threshold=THRESHOLDS[0])
    component = component_of(nlp)
    model = component.cfg.get("model") or model_config(pipeline / component.name) or {}
    if "embeddings_from" in model["encoder"]:
        model["encoder"]["embeddings_from"] = None  # or training afresh would need a download
    earlier = component_of(load_pipeline(earlier_path))
    for label in (*component.labels, *LABELS):
        component.add_label(label)
        earlier.add_label(label)
    if earlier.labels != component.labels:
        raise InputError(f"{earlier_path}: is not an earlier stage of {pipeline}")
    blend(component.model, earlier.model, share)
    biases = network_of(head_of(component.model)).output.bias.data
    for label, amount in lower:
        biases[1 + component.labels.index(label)] -= float(amount)
    round_to_half(component.model)
    component.from_bytes(component.to_bytes())  # merges the blended adapters
    component.cfg["model"] = model
    domains = read_split(public, "dev").values()
    component.cfg["threshold"] = best_threshold([compare(nlp, gold) for gold in domains])
    for name, data in component.parts().items():
        write_bytes(output / name, data)


def main(argv: Sequence[str] | None = None) -> int:
    parser = script_parser(export)
    add_paths(parser, "pipeline", "public", "output")
    parser.add_argument("--earlier", dest="earlier_path", required=True)
    parser.add_argument("--share", type=float, required=True)
    parser.add_argument("--lower", nargs=2, action="append", default=[])
    return dispatch(parser, argv)


if __name__ == "__main__":
    raise SystemExit(main())
