"""Keeps the module paths of earlier releases importable, since pickles name them.

A class or function that was renamed keeps its old name as an alias in its own module.
"""

import importlib
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType

_MOVED = {
    "spacy_dpr.annotations": "spacy_dpr.pipeline.extensions",
    "spacy_dpr.architectures.options": "spacy_dpr.architectures.spec",
    "spacy_dpr.component": "spacy_dpr.pipeline.dropped_pronouns",
    "spacy_dpr.crosslingual.gru_layer": "spacy_dpr.crosslingual.architectures.gru",
    "spacy_dpr.crosslingual.masked": "spacy_dpr.crosslingual.nn.masked_lm",
    "spacy_dpr.crosslingual.masked_layer": "spacy_dpr.crosslingual.architectures.masked_lm",
    "spacy_dpr.crosslingual.recurrent": "spacy_dpr.crosslingual.nn.gru",
    "spacy_dpr.live": "spacy_dpr.inference.live",
    "spacy_dpr.restoration": "spacy_dpr.text.restoration",
    "spacy_dpr.scoring": "spacy_dpr.pipeline.scoring",
    "spacy_dpr.windows": "spacy_dpr.text.windows",
    "spacy_dpr.wrapping": "spacy_dpr.architectures.torch_layer",
}


class _MovedModules:
    """An import hook. It is lazy, so that the main path still never imports `crosslingual`."""

    def find_spec(self, name: str, *_: object, **__: object) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in _MOVED else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module(_MOVED[module.__name__])


sys.meta_path.append(_MovedModules())
