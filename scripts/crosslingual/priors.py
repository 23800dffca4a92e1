"""Fitting the class priors of `weights="pretrained"` to our own examples."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

import spacy
import torch
from torch.nn import functional

from scripts.common.running import add_paths, script_parser
from spacy_dpr.cli.common import dispatch_step, write_output
from spacy_dpr.crosslingual.component import translation_component_of
from spacy_dpr.crosslingual.contexts import contexts_of
from spacy_dpr.crosslingual.docs import read_documents
from spacy_dpr.crosslingual.pairs import NAME, PAIRS, Pair
from spacy_dpr.crosslingual.pretrained import source_pronoun

#: Draws each source pronoun's priors towards those that all share.
_PENALTY = 0.0005


def fit_priors(logits: torch.Tensor, sources: torch.Tensor, gold: torch.Tensor) -> torch.Tensor:
    """Return the [sources, classes] biases with the least loss, each class counting equally."""
    shared = torch.zeros(logits.shape[1], requires_grad=True)
    own = torch.zeros(int(sources.max()) + 1, logits.shape[1], requires_grad=True)
    weights = 1 / gold.bincount(minlength=logits.shape[1]).clamp_min(1)
    optimizer = torch.optim.Adam([shared, own], lr=0.1)
    for _ in range(500):
        optimizer.zero_grad()
        loss = functional.cross_entropy(logits + shared + own[sources], gold, weights)
        (loss + _PENALTY * own.square().sum()).backward()
        optimizer.step()
    return (shared + own).detach()


def _priors(pair: Pair, examples: Path) -> Iterator[tuple[str, list[float]]]:
    nlp = spacy.blank("xx")
    nlp.add_pipe(NAME, config={"pair": pair.name, "weights": "pretrained"})
    component = translation_component_of(nlp)
    component.cfg["priors"] = {}
    alone = [[it] for document in read_documents(examples, pair) for it in document.sentences]
    pronouns = list(map(source_pronoun, contexts_of(alone, component.model.attrs["reach"])))
    biases = fit_priors(
        torch.tensor(component.probabilities(alone)).clamp_min(1e-30).log().float(),
        torch.tensor(list(map(pair.sources.index, pronouns))),
        torch.tensor([pair.classes.index(name) for (it,) in alone for name in it.classes]),
    )
    for pronoun, row in zip(pair.sources, biases.tolist(), strict=True):
        yield pronoun, [round(bias, 2) for bias in row]


def crosslingual_priors(examples: Path, output: Path) -> None:
    """Write each pair's priors, given a folder of five-column files such as en-fr.tsv."""
    priors = {name: dict(_priors(pair, examples / f"{name}.tsv")) for name, pair in PAIRS.items()}
    write_output(output, [json.dumps(priors), "\n"])


def main(argv: Sequence[str] | None = None) -> int:
    parser = script_parser(crosslingual_priors)
    add_paths(parser, "examples", "output")
    return dispatch_step(parser, argv)


if __name__ == "__main__":
    raise SystemExit(main())
