"""Writing a trained component into the package."""

from collections.abc import Sequence
from pathlib import Path

from thinc.api import Model

from scripts.common.development import Development
from scripts.common.running import add_paths, script_parser
from spacy_dpr.architectures.torch_layer import network_of
from spacy_dpr.cli.common import dispatch_step, note
from spacy_dpr.formats.atomic import write_bytes
from spacy_dpr.pipeline.loading import component_of, load_pipeline
from spacy_dpr.pipeline.serialization import model_config
from spacy_dpr.pipeline.shipped import ShippedPipe
from spacy_dpr.text.labels import LABELS


def _round_to_half(model: Model) -> None:
    """Round the trained parameters to float16 values, which halves their size on disk."""
    for layer in model.layers:
        for parameter in network_of(layer).parameters():
            if parameter.requires_grad:
                parameter.data = parameter.data.half().float()


def prepare(component: ShippedPipe, pipeline: Path) -> None:
    """Give a pipeline's component the form of shipped weights, which hold their model's config."""
    model = component.cfg.get("model") or model_config(pipeline / component.name) or {}
    if "embeddings_from" in model["encoder"]:
        model["encoder"]["embeddings_from"] = None  # or training afresh would need a download
    _round_to_half(component.model)
    component.from_bytes(component.to_bytes())  # merges the rounded adapters
    component.cfg["model"] = model


def write_parts(component: ShippedPipe, output: Path) -> None:
    for name, data in component.parts().items():
        write_bytes(output / name, data)


def export(pipeline: Path, public: Path, dev: Path, output: Path) -> None:
    """Write a pipeline's component as shipped weights, with its model's config and its defaults."""
    nlp = load_pipeline(pipeline)
    component = component_of(nlp)
    for label in LABELS:
        component.add_label(label)
    prepare(component, pipeline)
    threshold, certainty = Development.of(nlp, public, dev).defaults()
    note(f"{output}: threshold {threshold}, certainty {certainty}")
    component.cfg.update(threshold=threshold, certainty=certainty)
    write_parts(component, output)


def main(argv: Sequence[str] | None = None) -> int:
    parser = script_parser(export)
    add_paths(parser, "pipeline", "public", "dev", "output")
    return dispatch_step(parser, argv)


if __name__ == "__main__":
    raise SystemExit(main())
