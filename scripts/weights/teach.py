"""What a teacher makes of a body of text, saved shard by shard."""

import random
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from thinc.api import xp2torch
from torch import Tensor
from tqdm import tqdm

from scripts.common.running import add_paths, optional_number, script_parser
from scripts.common.runs import load_tensors, save_tensors
from spacy_dpr.architectures.model import first_emissions, namer_of
from spacy_dpr.architectures.naming import join_naming
from spacy_dpr.cli.common import add_gpu_option, dispatch_step
from spacy_dpr.errors import InputError
from spacy_dpr.formats.labelled import read_labelled
from spacy_dpr.pipeline.dropped_pronouns import DroppedPronouns
from spacy_dpr.pipeline.loading import component_of, load_pipeline, use_gpu
from spacy_dpr.text.conversation import Conversation, Mark, flatten
from spacy_dpr.text.transcript import Transcript, by_character
from spacy_dpr.training.augmentation import Augmentation
from spacy_dpr.training.checkpoint import Checkpoint, fingerprint
from spacy_dpr.training.reader import EXCERPT_SIZE, excerpts

#: The teacher's states are kept as this many principal components.
FEATURES = 128
#: Those components are found on this many excerpts.
_SAMPLE = 512
_SHARD = 4096
#: The weight of a mark that the text came with, against the teacher's opinion of that slot.
_GOLD_WEIGHT = 0.25
_AUGMENTATION = Augmentation(0.0, 0.15, 0.3)


class TeacherOutputs(NamedTuple):
    texts: list[str]
    #: [texts] The row of each text's first slot.
    starts: np.ndarray
    #: [slots, 1 + labels] The teacher's emission scores, as log probabilities.
    emissions: Tensor
    #: [slots, FEATURES]
    features: Tensor


def _starts(counts: Sequence[int]) -> np.ndarray:
    return np.cumsum([0, *counts[:-1]])


@torch.no_grad()
def _read(
    teacher: DroppedPronouns, transcripts: Sequence[Transcript], projection: Tensor | None = None
) -> Tensor:
    """Return [slots, 1 + labels + width]: emissions, then states, projected if that is asked."""
    encoder, namer = teacher.model.get_ref("encoder"), namer_of(teacher.model)
    starts, pieces, places = _starts([len(it.slots) for it in transcripts]), [], []
    for batch in teacher.plan().batches([], dict(enumerate(transcripts))):
        vectors = encoder.predict(batch)
        emissions = first_emissions(teacher.model, batch, vectors)
        if namer:
            emissions = join_naming(namer, batch, teacher.labels, emissions)
        states = xp2torch(vectors, device=emissions.device)
        if projection is not None:
            states = states @ projection[:-1].to(states) + projection[-1].to(states)
        outputs = list(batch.outputs(np.arange(len(emissions))))
        places += [starts[item.doc] + np.arange(at.start, at.stop) for item, at, _ in outputs]
        kept = np.concatenate([rows for _, _, rows in outputs])
        pieces.append(torch.cat([emissions, states], dim=1)[kept])
    return torch.cat(pieces)[np.concatenate(places).argsort()]


def _principal_directions(states: Tensor) -> Tensor:
    """Return [width + 1, FEATURES]: a projection to unit mean variance, with its bias last."""
    values, directions = torch.linalg.eigh(states.T.cov())
    # Half-whitened, so that neither the few largest directions nor the noise take over.
    values = values[-FEATURES:].clamp_min(1e-8)
    scaled = directions[:, -FEATURES:] * values**-0.25 / values.sqrt().mean().sqrt()
    scaled = torch.nn.functional.pad(scaled, (0, FEATURES - scaled.shape[1]))
    return torch.cat([scaled, -states.mean(0, keepdim=True) @ scaled])


def _blend_in(
    marks: Iterable[Mark], transcript: Transcript, emissions: np.ndarray, labels: Sequence[str]
) -> None:
    """Move the emissions towards the marks that name a pronoun."""
    for mark in marks:
        if mark.label in labels:
            for slot in np.flatnonzero(transcript.offsets == mark.offset).tolist():
                blend = (1 - _GOLD_WEIGHT) * np.exp(emissions[slot])
                blend[labels.index(mark.label) + 1] += _GOLD_WEIGHT
                emissions[slot] = np.log(blend.clip(1e-9))


def cache_teacher_outputs(
    teacher: DroppedPronouns, conversations: Sequence[Conversation], folder: Path
) -> None:
    """Save the teacher's reading of shuffled conversations. Finished shards are not redone."""
    inputs, width = fingerprint(teacher.to_bytes()), len(teacher.labels) + 1
    paths, projection = [], None
    for start in tqdm(range(0, len(conversations), _SHARD), unit="shard"):
        texts, marks = zip(*map(flatten, conversations[start : start + _SHARD]), strict=True)
        # Each fingerprint covers all before it, since the first shard decides the projection.
        inputs = fingerprint(inputs, repr((texts, marks)))
        shard = Checkpoint(folder / f"{start // _SHARD:05}.shard", inputs)
        paths.append(shard.path)
        if saved := load_tensors(shard):
            projection = saved["projection"]
            continue
        transcripts = [by_character(text) for text in texts]
        if projection is None:
            sample = _read(teacher, transcripts[:_SAMPLE])
            projection = _principal_directions(sample[::2, width:])
        reading = _read(teacher, transcripts, projection).cpu()
        emissions, features = reading[:, :width], reading[:, width:]
        counts = [len(transcript.slots) for transcript in transcripts]
        for own, transcript, rows in zip(marks, transcripts, emissions.split(counts), strict=True):
            _blend_in(own, transcript, rows.numpy(), teacher.labels)
        scores = {"emissions": emissions.half(), "features": features.half()}
        save_tensors(shard, {"texts": texts, "counts": counts, "projection": projection, **scores})
    for stale in set(folder.glob("*.shard")) - set(paths):
        stale.unlink()


def shards_in(folder: Path) -> list[Checkpoint]:
    if paths := sorted(folder.glob("*.shard")):
        return list(map(Checkpoint.at, paths))
    raise InputError(f"{folder}: no teacher outputs; run `spacy project run teach`")


def read_teacher_outputs(folder: Path) -> TeacherOutputs:
    shards = list(map(load_tensors, shards_in(folder)))
    return TeacherOutputs(
        [text for shard in shards for text in shard["texts"]],
        _starts([count for shard in shards for count in shard["counts"]]),
        torch.cat([shard["emissions"] for shard in shards]),
        torch.cat([shard["features"] for shard in shards]),
    )


def teach(
    output: Path, teacher: str, text: list[Path], characters: int | None, gpu_id: int
) -> None:
    """Record a teacher's reading of text, some of whose pronouns and punctuation are deleted."""
    use_gpu(gpu_id)
    component, rng = component_of(load_pipeline(teacher)), random.Random(0)
    conversations = [conversation for path in text for conversation in read_labelled(path)]
    parts = [
        _AUGMENTATION.apply(part, rng, component.labels)
        for conversation in conversations
        for part in excerpts(conversation, EXCERPT_SIZE, rng)
    ]
    parts = rng.sample(parts, len(parts))
    if characters:
        del parts[bisect_left(list(accumulate(part.size for part in parts)), characters) + 1 :]
    cache_teacher_outputs(component, parts, output)


def main(argv: Sequence[str] | None = None) -> int:
    parser = script_parser(teach)
    add_paths(parser, "output")
    parser.add_argument("--teacher", required=True)
    parser.add_argument("--text", type=Path, nargs="+", required=True)
    parser.add_argument("--characters", type=optional_number, help="read only this many")
    add_gpu_option(parser)
    return dispatch_step(parser, argv)


if __name__ == "__main__":
    raise SystemExit(main())
