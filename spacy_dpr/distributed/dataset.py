"""The actors that annotate a Ray Dataset."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch

from ..errors import InputError, require_extra
from ..inference.summary import Summary
from ..pipeline.dropped_pronouns import checked_lookahead, checked_share
from ..pipeline.loading import load_pipeline, use_gpu
from ..pipeline.serialization import SHIPPED
from .records import FIELDS, annotate_records

if TYPE_CHECKING:
    from pyarrow import Table
    from ray.data import Dataset

#: Records that an actor takes at once.
BATCH = 128


@dataclass(frozen=True)
class Job:
    pipeline: str | Path = "fast"
    threshold: float | None = None
    lookahead: int | None = None
    id_column: str = "id"
    messages_column: str = "messages"
    actors: int | None = None
    gpu: bool = False
    certainty: float | None = None
    roles: tuple[str, ...] | None = None

    def __post_init__(self) -> None:
        checked_share("threshold", self.threshold)
        checked_share("certainty", self.certainty)
        checked_lookahead(self.lookahead)
        if self.actors is not None and self.actors < 1:
            raise InputError(f"expected 1 or more actors, got {self.actors}")

    def check_columns(self, columns: Sequence[str], prefix: str = "") -> None:
        for name in (self.id_column, self.messages_column):
            if name not in columns:
                known = ", ".join(columns)
                raise InputError(f"{prefix}no column is named {name!r}; the columns are {known}")


class TableAnnotator:
    """An actor. It loads its own pipeline, as one from Ray's object store is read-only."""

    def __init__(self, job: Job) -> None:
        torch.set_num_threads(1)
        use_gpu(0 if job.gpu else -1)
        self.job = job
        self.nlp = load_pipeline(
            job.pipeline, threshold=job.threshold, certainty=job.certainty, lookahead=job.lookahead
        )

    def __call__(self, table: "Table") -> "Table":
        return self.annotate(table)[0]

    def annotate(self, table: "Table") -> tuple["Table", Summary]:
        import pyarrow as arrow

        names, conversations = (
            table[name].to_pylist() for name in (self.job.id_column, self.job.messages_column)
        )
        results, summary = annotate_records(self.nlp, names, conversations, self.job.roles)
        table = table.drop_columns([name for name in FIELDS if name in table.column_names])
        for field in added_fields():
            values = arrow.array([result[field.name] for result in results], field.type)
            table = table.append_column(field, values)
        return table, summary


def added_fields() -> list[Any]:
    import pyarrow as arrow

    number, text, share = arrow.int64(), arrow.string(), arrow.float64()
    pronoun = {"utterance": number, "offset": number, "label": text, "score": share}
    pronoun |= {"certainty": share, "alternatives": arrow.map_(text, share)}
    types = (arrow.list_(text), arrow.list_(arrow.struct(pronoun)), text)
    return list(map(arrow.field, FIELDS, types))


def run_actors(dataset: "Dataset", annotator: type[TableAnnotator], job: Job) -> "Dataset":
    import ray

    resources, unit = ray.cluster_resources(), "GPU" if job.gpu else "CPU"
    units = int(resources.get(unit, 0))
    # Ray would wait for ever for an actor that has no room.
    if not 0 < (actors := job.actors or units) <= units:
        raise InputError(f"the Ray cluster has {units} {unit}s, and each actor needs one")
    # A folder is found from the driver's working directory, which the actors may not share.
    if job.pipeline not in SHIPPED and os.path.isdir(job.pipeline):
        job = replace(job, pipeline=os.path.abspath(job.pipeline))
    return dataset.repartition(target_num_rows_per_block=BATCH).map_batches(
        annotator,
        fn_constructor_args=(job,),
        batch_size=BATCH,
        batch_format="pyarrow",
        compute=ray.data.ActorPoolStrategy(size=actors),
        # Reading and writing need a little of each CPU, and would starve if actors took all of it.
        num_cpus=0.5 if resources.get("CPU", 0) >= 2 else 0,
        num_gpus=int(job.gpu),
    )


def annotate_dataset(
    dataset: "Dataset",
    pipeline: str | Path = "fast",
    *,
    threshold: float | None = None,
    certainty: float | None = None,
    lookahead: int | None = None,
    id_column: str = "id",
    messages_column: str = "messages",
    actors: int | None = None,
    gpu: bool = False,
) -> "Dataset":
    """Return the dataset with the results as three more columns. docs/scaling.md lists them.

    pipeline: "fast", "accurate", or a trained pipeline that every node can load.
    actors: By default, one for each of the cluster's CPUs, or for each GPU.
    """
    require_extra("ray", "ray")
    job = Job(pipeline, threshold, lookahead, id_column, messages_column, actors, gpu, certainty)
    if (columns := dataset.columns()) is not None:
        job.check_columns(columns)
    return run_actors(dataset, TableAnnotator, job)
