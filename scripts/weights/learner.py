"""A component's networks as one torch module, with the losses that train the shipped weights."""

from collections.abc import Sequence
from typing import Any

import torch
from spacy.language import Language
from spacy.training import Example
from spacy.util import fix_random_seed, load_model_from_config
from thinc.api import Config
from torch import Tensor, nn
from torch.nn import functional

from scripts.weights.batches import Arrays
from scripts.weights.muon import muon_and_adamw
from scripts.weights.teach import FEATURES
from spacy_dpr.architectures.model import head_of
from spacy_dpr.architectures.naming import naming_loss
from spacy_dpr.architectures.torch_layer import device_of, network_of, training_precision
from spacy_dpr.nn.base import CharBatch
from spacy_dpr.nn.bert import BertEncoder
from spacy_dpr.nn.forest import Forest
from spacy_dpr.nn.head import naming_likelihood
from spacy_dpr.pipeline.dropped_pronouns import NAME, DroppedPronouns
from spacy_dpr.pipeline.loading import component_of
from spacy_dpr.text.conversation import Conversation, flatten

#: The share of the rate for the naming pass's head, which starts from BERT's own.
_PRETRAINED_SCALE = 0.15
#: The distillation temperature. Softened scores say who is meant even where no mark is due.
_TEMPERATURE = 2.5


def new_pipeline(config: Config, labels: Sequence[str], corpus: Sequence[Conversation]) -> Language:
    """Build a config's pipeline, and start it afresh or from the source that the config names."""
    fix_random_seed(config["system"]["seed"])
    nlp = load_model_from_config(config, auto_fill=True)
    settings = config["initialize"]["components"][NAME]
    # A new encoder needs only the corpus's characters.
    text = "".join(sorted({character for talk in corpus for character in flatten(talk)[0]}))
    component_of(nlp).initialize(
        lambda: [Example(nlp.make_doc(text), nlp.make_doc(text))],
        labels=list(labels),
        threshold=settings.get("threshold"),
        source=settings.get("source"),
    )
    return nlp


def _divergences(predicted: Tensor, target: Tensor) -> Tensor:
    """Take two sets of [slots, labels] logits to [slots]."""
    pair = predicted.log_softmax(-1), target.log_softmax(-1)
    return functional.kl_div(*pair, log_target=True, reduction="none").sum(-1)


class Learner(nn.Module):
    """Each loss is a sum over a batch's slots."""

    def __init__(
        self, component: DroppedPronouns, dropout: float, *, fixed_gcrf: bool = False
    ) -> None:
        super().__init__()
        self._layer = component.model.get_ref("encoder")
        self.encoder, self.head = network_of(self._layer), network_of(head_of(component.model))
        self.device, self._labels = device_of(self._layer), component.labels
        self.naming = component.model.attrs["shape"].naming
        self.probe = nn.Linear(self.head.settings["width"], FEATURES, device=self.device)
        self._fixed = set(map(id, self.head.gcrf.parameters())) if fixed_gcrf else set()
        self.encoder.before_editing()
        for module in self.encoder.modules():
            if isinstance(module, nn.Dropout):
                module.p = dropout
        self.head.set_dropout(0.0)

    def _encode(self, batch: Arrays) -> tuple[CharBatch, Tensor, Tensor]:
        """Return the batch's rows, and its slots' kinds and vectors."""
        *grids, kinds = (
            torch.as_tensor(array, device=self.device) for array in (*batch.rows, batch.kinds)
        )
        rows = CharBatch(*grids)
        with training_precision(self._layer):
            return rows, kinds, self.encoder(rows).float()

    def gold_loss(self, batch: Arrays, *, places: bool = True, naming_pass: bool = True) -> Tensor:
        """Return the loss on gold.

        places: Whether the gold says where pronouns are due, and not only who is meant.
        """
        rows, kinds, vectors = self._encode(batch)
        allowed = torch.as_tensor(batch.targets, device=self.device)
        emissions = self.head.emissions(vectors, kinds)
        loss = -self.naming * naming_likelihood(emissions, allowed)
        if places and batch.clauses:
            forest = Forest.build(**batch.clauses, device=self.device)
            loss = loss - self.head.gcrf.log_likelihood(emissions, forest, allowed=allowed).sum()
        if naming_pass and (namer := getattr(self.encoder, "namer", None)):
            with training_precision(self._layer):
                named = naming_loss(namer, rows, self._labels, emissions.detach(), batch.targets)
            loss = loss if named is None else loss + named
        return loss

    def teacher_loss(
        self, batch: Arrays, targets: Tensor, features: Tensor, feature_weight: float
    ) -> Tensor:
        """Return the loss against the teacher's emissions and features for the batch's slots."""
        _, kinds, vectors = self._encode(batch)
        emissions = self.head.emissions(vectors, kinds)
        # The square root lets doubtful places teach who is meant too.
        weights = (targets[:, 1:].logsumexp(-1) / 2).exp()
        return (
            _divergences(emissions, targets)
            + _TEMPERATURE * _divergences(emissions / _TEMPERATURE, targets / _TEMPERATURE)
            + weights * _divergences(emissions[:, 1:], targets[:, 1:])
            + feature_weight * (self.probe(vectors) - features).square().mean(-1)
        ).sum()

    def trainable(self) -> nn.ParameterList:
        """Return the parameters that training changes."""
        return nn.ParameterList(
            it for it in self.parameters() if it.requires_grad and id(it) not in self._fixed
        )

    def optimizers(self) -> list[torch.optim.Optimizer]:
        parameters = list(self.trainable())
        if not isinstance(self.encoder, BertEncoder):
            return muon_and_adamw(self.encoder, parameters)
        namer = getattr(self.encoder, "namer", None)
        slow = [namer.dense.weight, namer.norm.weight, namer.output.weight] if namer else []
        groups: list[dict[str, Any]] = [
            {"params": [it for it in parameters if all(it is not other for other in slow)]},
            {"params": slow, "scale": _PRETRAINED_SCALE},
        ]
        return [torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=0.01, fused=True)]
