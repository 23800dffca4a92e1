"""On a real Ray instance, which is bound to loopback and reports nothing."""

import json
import os
import signal
from contextlib import nullcontext
from importlib.util import find_spec
from ipaddress import ip_address
from pathlib import Path

import pytest

from spacy_dpr import InputError, make_doc
from spacy_dpr.cli import annotate_ray, main
from spacy_dpr.distributed import annotate_dataset, cluster, dataset
from spacy_dpr.distributed.cluster import ray_session

pytestmark = pytest.mark.skipif(not find_spec("ray"), reason="needs the ray extra")

RECORDS = [
    {
        "id": f"chat-{number}",
        "messages": [
            {"speaker": "A", "text": " 到哪儿了？"},
            {"speaker": "AB"[number % 2], "text": f"刚下地铁，{number}分钟到"},
        ],
    }
    for number in range(600)
]


@pytest.fixture(scope="module")
def ray():
    with ray_session(None):
        import ray

        yield ray


@pytest.fixture(scope="module")
def pipeline(overfit, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pipeline")
    overfit.to_disk(folder)
    return str(folder)


@pytest.fixture
def run(ray, pipeline, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(annotate_ray, "ray_session", lambda address: nullcontext())
    return lambda *more: main(["annotate-ray", *more, "--pipeline", pipeline, "--actors", "1"])


def assert_as_in_one_process(nlp, rows, records):
    assert [row["id"] for row in rows] == [record["id"] for record in records]
    docs = nlp.pipe(make_doc(nlp, record["messages"]) for record in records)
    for row, record, doc in zip(rows, records, docs, strict=True):
        assert row["messages"] == record["messages"]
        assert "\n".join(row["restored_text"]) == doc._.restored_text != doc.text
        starts = [0, len(record["messages"][0]["text"]) + 1]
        assert [
            (
                starts[each["utterance"]] + each["offset"],
                each["label"],
                each["score"],
                each["certainty"],
                each["alternatives"][0][0],
            )
            for each in row["dropped_pronouns"]
        ] == [
            (
                each.offset,
                each.label,
                pytest.approx(each.score, abs=1e-4),
                pytest.approx(each.certainty, abs=1e-4),
                each.alternatives[0][0],
            )
            for each in doc._.dropped_pronouns
        ]


def test_the_instance_listens_on_loopback_alone(ray):
    psutil = pytest.importorskip("psutil")
    addresses = {
        ip_address(each.laddr.ip)
        for process in psutil.Process().children(recursive=True)
        if process.status() != psutil.STATUS_ZOMBIE
        for each in process.net_connections("tcp")
        if each.status == psutil.CONN_LISTEN
    }
    assert {(getattr(each, "ipv4_mapped", None) or each).is_loopback for each in addresses} == {
        True
    }
    assert ray.get(ray.remote(lambda: os.environ["RAY_USAGE_STATS_ENABLED"]).remote()) == "0"


def test_a_killed_worker_loses_and_duplicates_nothing(
    ray, pipeline, overfit, tmp_path, monkeypatch
):
    class Dying(dataset.TableAnnotator):
        def __init__(self, job):
            super().__init__(job)
            with open(tmp_path / "loads", "a") as file:
                print(os.getpid(), file=file)

        def __call__(self, table):
            result = super().__call__(table)
            if "chat-300" in table["id"].to_pylist() and not (tmp_path / "killed").exists():
                (tmp_path / "killed").touch()
                os.kill(os.getpid(), signal.SIGKILL)
            return result

    monkeypatch.setattr(dataset, "TableAnnotator", Dying)
    records = ray.data.from_items(RECORDS, override_num_blocks=2)
    rows = annotate_dataset(records, pipeline, actors=1).take_all()
    assert_as_in_one_process(overfit, rows, RECORDS)
    loads = (tmp_path / "loads").read_text().split()
    assert (tmp_path / "killed").exists()
    assert len(set(loads)) == len(loads) == 2


def test_json_lines_keep_their_fields_and_bad_records_are_named(run, overfit, capsys):
    good = [json.dumps(each, ensure_ascii=False)[:-1] + ',"n":1.50}' for each in RECORDS[:200]]
    bad = [
        '{"id": 7, "messages": "走吧"}',
        '{"id": "x", "messages": [{"text": 3}], "restored_text": 1}',
        '{"id": "\\ud800", "messages": [{"text": "\\ud800"}]}',
        "{",
        "[" * 5000,
        "{}",
    ]
    Path("a.jsonl").write_text("\r\n".join([*bad, "", *good]), encoding="gb18030", newline="")
    assert run("a.jsonl", "-o", "b.jsonl") == 1
    errors = capsys.readouterr().err
    assert "record 7 at a.jsonl:1: expected a list of messages, got str" in errors
    assert "record x at a.jsonl:2: message 0: expected its text as a str" in errors
    assert "record at a.jsonl:4: not valid JSON" in errors
    assert "400 utterances read, 0 lines passed over" in errors
    assert "6 of its records hold an error" in errors
    lines = Path("b.jsonl").read_text("utf-8").splitlines()
    assert all(new.startswith(old[:-1]) for new, old in zip(lines[6:], good, strict=True))
    rows = list(map(json.loads, lines))
    assert (rows[0]["messages"], rows[3]["line"]) == ("走吧", "{")
    assert_as_in_one_process(overfit, rows[6:], RECORDS[:200])


def test_a_folder_of_parquet_files(run, overfit, capsys):
    import pyarrow as arrow
    from pyarrow import parquet

    Path("in").mkdir()
    broken = [{"id": "lost", "messages": None}]
    for name, records in (("a", RECORDS[:150]), ("b", RECORDS[150:200] + broken)):
        parquet.write_table(arrow.Table.from_pylist(records), f"in/{name}.parquet")
    assert run("in", "-o", "out.parquet") == 1
    errors = capsys.readouterr().err
    assert "record lost: expected a list of messages" in errors
    assert "400 utterances read" in errors
    assert_as_in_one_process(
        overfit, parquet.read_table("out.parquet").to_pylist()[:-1], RECORDS[:200]
    )

    assert run("in", "-o", "new.parquet", "--id-column", "key") == 1
    assert "a.parquet: no column is named 'key'" in capsys.readouterr().err
    Path("in/c.parquet").write_text("{}")
    assert run("in", "-o", "new.parquet") == 1
    assert "c.parquet: damaged" in capsys.readouterr().err
    assert sorted(os.listdir()) == ["in", "out.parquet"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["b.jsonl", "-o", "c.jsonl"], "no such file"),
        (["a.jsonl", "-o", "c.parquet"], "ends in .jsonl"),
        ([".", "-o", "c.jsonl"], "must not be in the input folder"),
        (["a.jsonl", "-o", "c.jsonl", "--threshold", "2"], "threshold from 0 to 1"),
    ],
)
def test_bad_options_are_refused(run, capsys, arguments, cause):
    Path("a.jsonl").write_text("{}")
    assert run(*arguments) == 1
    assert cause in capsys.readouterr().err


def test_a_missing_column_or_cpu_is_refused_before_any_work(ray):
    with pytest.raises(InputError, match="no column is named 'messages'; the columns are id"):
        annotate_dataset(ray.data.range(1))
    with pytest.raises(InputError, match="each actor needs one"):
        annotate_dataset(ray.data.range(1), messages_column="id", actors=10_000)


@pytest.mark.parametrize(
    ("address", "reporting"), [(None, "0"), ("", "0"), ("local", "0"), ("auto", None)]
)
def test_every_ray_that_starts_here_is_sealed(monkeypatch, address, reporting):
    monkeypatch.delenv("RAY_USAGE_STATS_ENABLED", raising=False)
    monkeypatch.setattr(cluster, "_connected", lambda address: nullcontext())
    with cluster.ray_session(address):
        assert os.environ.get("RAY_USAGE_STATS_ENABLED") == reporting
