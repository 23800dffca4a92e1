"""The pretrained model, the paper's network and its Table 2 variants, as changes to configs."""

from pathlib import Path
from typing import Any

from spacy.util import load_config
from thinc.api import Config

from spacy_dpr.crosslingual.pairs import NAME
from spacy_dpr.errors import InputError

_MODEL = f"components.{NAME}.model"
#: Each system's config, and what it overrides there.
VARIANTS: dict[str, tuple[str, dict[str, Any]]] = {
    "pretrained": ("pretrained", {}),
    "gru": ("gru", {}),
    "gru-unweighted": ("gru", {f"components.{NAME}.balance": "none"}),
    "gru-no-stacking": ("gru", {f"{_MODEL}.depth": 1}),
    "gru-short-context": ("gru", {f"{_MODEL}.window": 5}),
    "gru-cross-sentence": (
        "gru",
        {f"{_MODEL}.cross_sentence": True, "corpora.train.before": 50, "corpora.train.after": 50},
    ),
}


def configure(system: str, configs: Path, pair: str, corpus: Path) -> Config:
    """corpus: A folder with train.spacy and dev.spacy."""
    if system not in VARIANTS:
        raise InputError(f"expected a system of {', '.join(VARIANTS)}, got {system!r}")
    name, changes = VARIANTS[system]
    paths = {f"paths.{split}": str(corpus / f"{split}.spacy") for split in ("train", "dev")}
    overrides = {"vars.pair": pair, **paths, **changes}
    return load_config(configs / f"crosslingual-{name}.cfg", overrides=overrides, interpolate=False)
