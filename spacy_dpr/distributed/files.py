"""Annotating JSON Lines and Parquet files on Ray. The driver writes one file, in order."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import InputError
from ..formats.json_source import InvalidJSON, check_depth
from ..formats.textfile import TextFile, open_text
from ..inference.summary import Summary
from .dataset import BATCH, Job, TableAnnotator, added_fields, run_actors
from .records import FIELDS, annotate_records, failure

if TYPE_CHECKING:
    from pyarrow import Table

_ERROR = FIELDS[-1]
_SUMMARY = "dropped_pronouns_summary"


class _CountingAnnotator(TableAnnotator):
    """Sends each batch's summary to the driver, in the batch's first row."""

    def __call__(self, table: "Table") -> "Table":
        import pyarrow as arrow

        table, summary = self.annotate(table)
        counts = json.dumps([summary.read, summary.inserted, summary.passed_over])
        column = [None if row else counts for row in range(len(table))]
        return table.append_column(_SUMMARY, arrow.array(column, arrow.string()))


class _LineAnnotator(_CountingAnnotator):
    """Takes lines as text. Arrow would retype their fields, and refuse a file for one bad line."""

    def annotate(self, table: "Table") -> tuple["Table", Summary]:
        import pyarrow as arrow

        places, lines = (table[name].to_pylist() for name in ("place", "line"))
        records = list(map(_parse, lines))
        names, conversations = [], []
        for place, record in zip(places, records, strict=True):
            fields = record if isinstance(record, dict) else {}
            known = fields.get(self.job.id_column) is not None
            names.append(f"{fields[self.job.id_column]} at {place}" if known else f"at {place}")
            # A ShareGPT or Alpaca record holds its messages under other keys.
            whole = fields if self.job.messages_column == Job.messages_column else None
            conversations.append(fields.get(self.job.messages_column, whole))
        results, summary = annotate_records(self.nlp, names, conversations, self.job.roles)
        for index, record in enumerate(records):
            if isinstance(record, str):
                results[index] = {"line": lines[index]} | failure(names[index], record)
                lines[index] = "{}"
            elif not record.keys().isdisjoint(FIELDS):
                lines[index] = _dumps({key: record[key] for key in record if key not in FIELDS})
        errors = [result[_ERROR] and _printable(result[_ERROR]) for result in results]
        written = list(map(_extended, lines, results))
        return arrow.table({"line": written, _ERROR: arrow.array(errors, arrow.string())}), summary


def _parse(line: str) -> dict[str, Any] | str:
    """Return a line's object, or why it has none."""
    try:
        check_depth(line)
        record = json.loads(line)
    except InvalidJSON as error:
        return error.args[0]
    except ValueError as error:
        return f"not valid JSON: {getattr(error, 'msg', error)}"
    return record if isinstance(record, dict) else "expected a JSON object"


def _printable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()


def _dumps(record: dict[str, Any]) -> str:
    return _printable(json.dumps(record, ensure_ascii=False))


def _extended(line: str, fields: dict[str, Any]) -> str:
    """Add fields to an object, whose own stay as they were written."""
    opening = line[:-1].rstrip()
    return f"{opening}{'' if opening == '{' else ', '}{_dumps(fields)[1:]}\n"


def _line_blocks(row: dict[str, Any]) -> Iterator["Table"]:
    import pyarrow as arrow

    for path, name, encoding in zip(*row.values(), strict=True):
        lines = TextFile(Path(path), str(name), str(encoding)).lines()
        rows = (
            {"place": f"{name}:{at}", "line": line.strip()} for at, line in lines if line.strip()
        )
        while block := list(islice(rows, BATCH)):
            yield arrow.Table.from_pylist(block)


def _tables(dataset: Any, summary: Summary) -> Iterator["Table"]:
    for table in dataset.iter_batches(batch_size=16 * BATCH, batch_format="pyarrow"):
        for read, inserted, reasons in map(json.loads, table[_SUMMARY].drop_null().to_pylist()):
            summary.add(Summary(read, inserted, Counter(reasons)))
        yield table.drop_columns(_SUMMARY)


def annotate_json_lines(
    paths: Sequence[Path], output: Path, job: Job, summary: Summary, encoding: str | None = None
) -> Iterator[str | None]:
    """Write the output as this is read. Yield each record's error, or None."""
    import ray

    files = []
    for path in paths:
        with open_text(path, encoding) as file:
            if sum(bool(line.strip()) for _, line in file.lines()):
                files.append(
                    {"path": str(path.resolve()), "name": str(path), "encoding": file.encoding}
                )
    with open(output, "w", encoding="utf-8", newline="") as target:
        if not files:
            return
        lines = ray.data.from_items(files).map_batches(_line_blocks, batch_size=1, num_cpus=0.25)
        for table in _tables(run_actors(lines, _LineAnnotator, job), summary):
            target.writelines(table["line"].to_pylist())
            yield from table[_ERROR].to_pylist()


def _parquet_schema(paths: Sequence[Path], job: Job) -> Any:
    """Return the output's schema."""
    import pyarrow as arrow
    from pyarrow import parquet

    schemas = []
    for path in paths:
        try:
            schemas.append(parquet.read_schema(path).remove_metadata())
        except arrow.ArrowException as error:
            raise InputError(f"{path}: damaged, or not a Parquet file") from error
        job.check_columns(schemas[-1].names, f"{path}: ")
        if schemas[-1] != schemas[0]:
            raise InputError(f"{path}: its columns differ from those of {paths[0]}")
    return arrow.schema(
        [*(column for column in schemas[0] if column.name not in FIELDS), *added_fields()]
    )


def annotate_parquet(
    paths: Sequence[Path], output: Path, job: Job, summary: Summary
) -> Iterator[str | None]:
    """Write the output as this is read. Yield each record's error, or None."""
    import ray
    from pyarrow import parquet

    schema = _parquet_schema(paths, job)
    rows = ray.data.read_parquet(
        [str(path.resolve()) for path in paths], partitioning=None, num_cpus=0.25
    )
    with parquet.ParquetWriter(output, schema) as writer:
        for table in _tables(run_actors(rows, _CountingAnnotator, job), summary):
            writer.write_table(table.cast(schema))
            yield from table[_ERROR].to_pylist()
