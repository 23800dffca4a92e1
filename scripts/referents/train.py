"""Training the shipped referents, with the optimizers of the fast encoder's distillation."""

from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path

from spacy.language import Language
from spacy.training import Example
from spacy.training.initialize import init_nlp
from spacy.util import fix_random_seed, load_config, registry, resolve_dot_names
from torch import nn

from scripts.common.running import add_max_steps, script_parser
from scripts.common.runs import restore_states, save_states
from scripts.weights.muon import muon_and_adamw, take_step
from spacy_dpr.architectures.torch_layer import network_of
from spacy_dpr.cli.common import add_training_arguments, dispatch_step, note
from spacy_dpr.pipeline.loading import find_component, use_gpu
from spacy_dpr.pipeline.pronoun_referents import PronounReferents
from spacy_dpr.pipeline.referent_gold import REFERENTS_KEY
from spacy_dpr.training.checkpoint import Checkpoint, fingerprint
from spacy_dpr.training.resume import config_overrides, fingerprint_of

_STEPS, _SAVE_EVERY = 6500, 500


def _batches(nlp: Language) -> Iterator[list[Example]]:
    config = nlp.config.interpolate()
    (corpus,) = resolve_dot_names(config, ["corpora.train"])
    batcher = registry.resolve({"batcher": config["training"]["batcher"]})["batcher"]
    return (batch for _ in count() for batch in batcher(corpus(nlp)))


def train_referents(
    config: Path,
    corpus: Path,
    output: Path,
    settings: list[str],
    max_steps: int | None,
    learn_rate: float,
    gpu_id: int,
) -> None:
    """Train `pronoun_referents`. Run it again after an interruption to go on."""
    use_gpu(gpu_id)
    filled = load_config(config, overrides=config_overrides(corpus, settings), interpolate=False)
    steps = max_steps or _STEPS
    inputs = fingerprint(fingerprint_of(filled.interpolate()), repr((steps, learn_rate)))
    checkpoint = Checkpoint(output.with_suffix(".checkpoint"), inputs)
    nlp = init_nlp(filled, use_gpu=gpu_id)
    component = find_component(nlp, PronounReferents, REFERENTS_KEY)
    networks = nn.ModuleList(map(network_of, component.model.layers))
    optimizers = muon_and_adamw(networks[0], networks.parameters())
    stateful = [networks, *optimizers]
    done = restore_states(checkpoint, stateful)
    fix_random_seed(done)

    dev = list(resolve_dot_names(nlp.config.interpolate(), ["corpora.dev"])[0](nlp))
    losses: dict[str, float] = {}
    for step, batch in zip(range(done + 1, steps + 1), _batches(nlp), strict=False):
        component.update(batch, drop=nlp.config["training"]["dropout"], losses=losses)
        take_step(networks, optimizers, learn_rate=learn_rate, step=step, steps=steps)
        if step % _SAVE_EVERY == 0 or step == steps:
            save_states(checkpoint, step, stateful)
            score = nlp.evaluate(dev)["referent_f"]
            note(f"step {step}: loss {losses.popitem()[1]:.0f}, F {score:.1%}")
    nlp.to_disk(output)
    checkpoint.remove()


def main(argv: Sequence[str] | None = None) -> int:
    parser = script_parser(train_referents)
    add_training_arguments(parser)
    parser.add_argument("--learn-rate", type=float, default=0.002)
    add_max_steps(parser)
    return dispatch_step(parser, argv)


if __name__ == "__main__":
    raise SystemExit(main())
