"""The rows of the paper's Table 2, and our ablations, each as a change to one config."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from thinc.api import Config

from spacy_dpr.formats.labelled import read_labelled
from spacy_dpr.pipeline.dropped_pronouns import NAME
from spacy_dpr.text.conversation import Conversation

#: What a baseline takes from the config's Transformer.
_SHARED = ("word_width", "width", "snippet", "min_count")


@dataclass(frozen=True)
class System:
    title: str
    #: The system that it is tested against.
    against: str | None = None
    encoder: str = "Paper"
    chains: str = "both"
    refine: bool = True
    speakers: bool = True
    seeds: int = 1
    settings: dict[str, Any] = field(default_factory=dict)

    def configure(self, base: Config) -> Config:
        config = base.copy()
        model = config["components"][NAME]["model"]
        model.update(chains=self.chains, refine=self.refine)
        if self.encoder == "MEPR":
            model.update(hidden=0, encoder={"@architectures": "spacy_dpr.MEPREncoder.v1"})
        elif self.encoder != "Paper":
            kept = _SHARED + (("before", "after") if self.encoder == "NDPR" else ())
            model["encoder"] = {
                key: model["encoder"][key] for key in kept if key in model["encoder"]
            }
            model["encoder"]["@architectures"] = f"spacy_dpr.{self.encoder}Encoder.v1"
        model["encoder"].update(self.settings)
        return config


SYSTEMS = {
    "mepr": System("MEPR", encoder="MEPR", chains="none"),
    "nrm": System("NRM", "mepr", "NRM", "none"),
    "nrm-gcrf": System("NRM-GCRF", "nrm", "NRM"),
    "bigru": System("BiGRU", "nrm", "BiGRU", "none"),
    "bigru-gcrf": System("BiGRU-GCRF", "bigru", "BiGRU"),
    "ndpr": System("NDPR", "bigru", "NDPR", "none"),
    "ndpr-gcrf": System("NDPR-GCRF", "ndpr", "NDPR"),
    "transformer": System("Transformer", "ndpr", chains="none", seeds=3),
    "horizontal": System("Transformer, horizontal chains", "transformer", chains="horizontal"),
    "unrefined": System("Transformer-GCRF, no refinement", "transformer", refine=False),
    "full": System("Transformer-GCRF", "transformer", seeds=3),
    "no-speakers": System("Transformer-GCRF, no speakers", "full", speakers=False),
    "no-context": System(
        "Transformer-GCRF, no context", "full", settings={"before": 0, "after": 0}
    ),
}


def runs_of(name: str, trained: Path) -> list[Path]:
    """Return the folder of each of a system's seeds."""
    others = (trained / f"{name}-{seed}" for seed in range(1, SYSTEMS[name].seeds))
    return [trained / name, *others]


def seen_by(system: System, path: Path) -> list[Conversation]:
    """Read a corpus. For a system without speakers, one person says everything.

    Speakers' names count as words in a batch, so leaving them out would train it on more text.
    """
    conversations = read_labelled(path)
    if system.speakers:
        return conversations
    return [
        talk.with_utterances(replace(line, speaker="A") for line in talk.utterances)
        for talk in conversations
    ]
