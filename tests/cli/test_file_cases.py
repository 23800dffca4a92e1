"""Small invented files, one for each kind that `annotate` must get right.

In cases.json, `frozen` texts stay as they are, `restored` texts change, and the copies of `alike`
texts change alike. `same_as` names a plainer file that gets the same pronouns, `speakers` lists
all the names, and `refused` is a word of the error.
"""

import json
import re
from pathlib import Path

import pytest
from support import ROOT

from spacy_dpr.cli import main

pytestmark = pytest.mark.usefixtures("stand_in")

FOLDER = ROOT / "tests/data/file-cases"
CASES = json.loads((FOLDER / "cases.json").read_bytes())
PRONOUN = "[我你他她它们們的]"


def decoded(path, encoding="utf-8"):
    text = "\n" + path.read_bytes().decode(encoding)
    return re.sub(r"\\u(\w{4})", lambda match: chr(int(match[1], 16)), text)


def annotate(source, output, *options):
    return main(["annotate", str(source), "-o", str(output), "--threshold", "0", *options])


def before_and_after(source, output, options):
    assert annotate(source, output, *options) == 0
    encoding = next((codec for codec in ("gb18030", "big5") if codec in source.name), "utf-8")
    before = after = ""
    for file in sorted(filter(Path.is_file, source.rglob("*"))) or [source]:
        written = output / file.relative_to(source)
        before += decoded(file, encoding)
        after += decoded(written if written.exists() else file)
    assert re.fullmatch(with_pronouns(before), after)
    return before, after


def with_pronouns(text):
    return f"{PRONOUN}*".join(["", *map(re.escape, text), ""])


@pytest.mark.parametrize("name", CASES)
def test_case(name, tmp_path, capsys):
    case, source = CASES[name], FOLDER / name
    options = case.get("args", [])
    if "refused" in case:
        assert annotate(source, tmp_path / name, *options) == 1
        assert case["refused"] in capsys.readouterr().err
        return
    before, after = before_and_after(source, tmp_path / name, options)
    assert [
        text for text in case.get("frozen", []) if after.count(text) != before.count(text)
    ] == []
    assert [text for text in case.get("restored", []) if text in after or text not in before] == []
    for text in case.get("alike", []):
        copies = re.findall(with_pronouns(text), re.sub(r"<[^<>\n]*>", "", after))
        assert len(copies) > len(set(copies)) == 1
    if twin := case.get("same_as"):
        _, plain = before_and_after(FOLDER / twin, tmp_path / twin, options)
        assert re.findall("[\u4e00-\u9fff]", after) == re.findall("[\u4e00-\u9fff]", plain)
    if "speakers" in case:
        assert annotate(source, tmp_path / "records", *options, "--to", "jsonl") == 0
        records = map(json.loads, (tmp_path / "records").read_bytes().splitlines())
        names = {re.sub(r"\(\d+\)$", "", record["speaker"] or "") for record in records}
        assert names - {""} == set(case["speakers"])
