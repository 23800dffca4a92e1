"""What a teacher makes of a body of text, saved shard by shard."""

import random
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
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
_SHARD = 512
#: The weight of a mark that the text came with, against the teacher's opinion of that slot.
_GOLD_WEIGHT = 0.25


class TeacherOutput(NamedTuple):
    transcript: Transcript
    #: [slots, 1 + labels] The teacher's emission scores, as log probabilities.
    emissions: Tensor
    #: [slots, FEATURES]
    features: Tensor


@torch.no_grad()
def _read(teacher: DroppedPronouns, transcripts: Sequence[Transcript]) -> list[Tensor]:
    """Return [slots, 1 + labels + width] for each transcript: emissions, then states."""
    encoder, namer = teacher.model.get_ref("encoder"), namer_of(teacher.model)
    pieces: list[list[tuple[int, np.ndarray]]] = [[] for _ in transcripts]
    numbered = dict(enumerate(transcripts))
    for batch in teacher.plan().batches([], numbered):
        vectors = encoder.predict(batch)
        emissions = first_emissions(teacher.model, batch, vectors)
        if namer:
            emissions = join_naming(namer, batch, teacher.labels, emissions)
        both = (
            torch.cat([emissions, xp2torch(vectors, device=emissions.device)], dim=1)
            .half()
            .cpu()
            .numpy()
        )
        for item, slots, rows in batch.outputs(both):
            pieces[item.doc].append((slots.start, rows))
    return [torch.cat([torch.from_numpy(rows) for _, rows in sorted(parts)]) for parts in pieces]


def _principal_directions(states: Tensor) -> Tensor:
    """Return [width + 1, FEATURES]: a projection to unit mean variance, with its bias last."""
    values, directions = torch.linalg.eigh(states.T.cov())
    # Half-whitened, so that neither the few largest directions nor the noise take over.
    values = values[-FEATURES:].clamp_min(1e-8)
    scaled = directions[:, -FEATURES:] * values**-0.25 / values.sqrt().mean().sqrt()
    scaled = torch.nn.functional.pad(scaled, (0, FEATURES - scaled.shape[1]))
    return torch.cat([scaled, -states.mean(0, keepdim=True) @ scaled])


def _blend_in(
    marks: Iterable[Mark], transcript: Transcript, emissions: Tensor, labels: Sequence[str]
) -> None:
    """Move the emissions towards the marks that name a pronoun."""
    for mark in marks:
        if mark.label in labels:
            for slot in np.flatnonzero(transcript.offsets == mark.offset).tolist():
                blend = (1 - _GOLD_WEIGHT) * emissions[slot].float().exp()
                blend[labels.index(mark.label) + 1] += _GOLD_WEIGHT
                emissions[slot] = blend.clamp_min(1e-9).log()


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
        readings = _read(teacher, transcripts)
        if projection is None:
            projection = _principal_directions(
                torch.cat([rows[::2, width:] for rows in readings]).float()
            )
        emissions = [rows[:, :width].clone() for rows in readings]
        for arguments in zip(marks, transcripts, emissions, strict=True):
            _blend_in(*arguments, teacher.labels)
        features = [
            (rows[:, width:].float() @ projection[:-1] + projection[-1]).half() for rows in readings
        ]
        save_tensors(
            shard,
            {
                "texts": texts,
                "projection": projection,
                "emissions": emissions,
                "features": features,
            },
        )
    for stale in set(folder.glob("*.shard")) - set(paths):
        stale.unlink()


def shards_in(folder: Path) -> list[Checkpoint]:
    if paths := sorted(folder.glob("*.shard")):
        return list(map(Checkpoint.at, paths))
    raise InputError(f"{folder}: no teacher outputs; run `spacy project run teach`")


def read_teacher_outputs(folder: Path) -> Iterator[TeacherOutput]:
    for shard in map(load_tensors, shards_in(folder)):
        transcripts = map(by_character, shard["texts"])
        yield from map(TeacherOutput, transcripts, shard["emissions"], shard["features"])


def teach(
    output: Path, teacher: str, text: list[Path], characters: int | None, gpu_id: int
) -> None:
    """Record a teacher's reading of text, some of whose pronouns and punctuation are deleted."""
    use_gpu(gpu_id)
    component = component_of(load_pipeline(teacher))
    rng, augmentation = random.Random(0), Augmentation(0.0, 0.15, 0.3)
    conversations = [conversation for path in text for conversation in read_labelled(path)]
    parts = [
        part for conversation in conversations for part in excerpts(conversation, EXCERPT_SIZE, rng)
    ]
    rng.shuffle(parts)
    if characters:
        del parts[bisect_left(list(accumulate(part.size for part in parts)), characters) + 1 :]
    cache_teacher_outputs(
        component, [augmentation.apply(part, rng, component.labels) for part in parts], output
    )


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
