"""The committed corpus is well formed, large enough, and free of repeats."""

from collections import Counter

import pytest
from support import ROOT, SHARED, needs_shared

from scripts.common.label_tables import join_labels, read_label_table
from scripts.common.mzprt_eval import read_split
from scripts.referents.data import endings
from spacy_dpr import InputError
from spacy_dpr.formats import marked
from spacy_dpr.formats.labelled import read_labelled
from spacy_dpr.text.labels import CONCRETE, LABELS, UNNAMED, base_label

TABLES = sorted((ROOT / "assets/corpus/labels").glob("*.tsv"))


@pytest.fixture(scope="module")
def original():
    return read_labelled(ROOT / "assets/corpus/original")


def utterances(conversations):
    return [line for conversation in conversations for line in conversation.utterances]


def long_lines(conversations):
    return [line.text for line in utterances(conversations) if len(line.text) >= 15]


def test_size_and_labels(original):
    real = [marks for table in TABLES for marks in read_label_table(table).values()]
    written = [line.marks for line in utterances(original)]
    assert len(real) > len(written) >= 50_000
    labels = {base_label(mark.label) for marks in real + written for mark in marks}
    assert labels == {*LABELS, UNNAMED} - {"other"}


def test_no_mark_doubles_a_written_pronoun(original):
    doubled = [
        line.text
        for line in utterances(original)
        for mark in line.marks
        if mark.label in CONCRETE and line.text.startswith(mark.label, mark.offset)
    ]
    assert doubled == []


def test_no_conversation_or_long_line_is_repeated(original):
    everything = original + read_labelled(ROOT / "assets/chat-test")
    everything += read_labelled(ROOT / "assets/dev")
    whole = [tuple(line.text for line in each.utterances) for each in everything]
    assert [
        text for text, count in Counter(whole + long_lines(everything)).items() if count > 1
    ] == []


@pytest.mark.parametrize("row", ["a\t0:拟", "a\tx:我", "b\t"])
def test_a_bad_label_row_is_named(tmp_path, row):
    (tmp_path / "table.tsv").write_text(f"utterance_id\tmarks\nb\t0:我\n{row}\n", encoding="utf-8")
    with pytest.raises(InputError, match=r"table\.tsv:3"):
        read_label_table(tmp_path / "table.tsv")


@needs_shared
@pytest.mark.parametrize("table", TABLES, ids=lambda table: table.stem)
def test_every_stored_label_finds_its_public_line(table):
    assert len(utterances(join_labels(table, SHARED / "data"))) == len(read_label_table(table))


@needs_shared
def test_nothing_is_shared_with_mzprt(original):
    domains = read_split(SHARED / "data", "dev")
    marks = [sum(len(line.marks) for line in utterances(each)) for each in domains.values()]
    assert marks == [527, 493, 446]
    assert not set(long_lines(original)) & {
        text for each in domains.values() for text in long_lines(each)
    }


@pytest.mark.parametrize("name", ["leave-alone", "orders"])
def test_no_lone_development_line_is_trained_on(name):
    targeted = read_labelled(ROOT / "assets/corpus/original/targeted")
    held_out = {line.text for line in utterances(read_labelled(ROOT / f"assets/dev/{name}.txt"))}
    assert held_out & {line.text for line in utterances(targeted)} == set()


def test_each_alternative_becomes_a_conversation():
    text = "user\t故宫在哪\nalt\t<它=故宫>远吗\nalt\t<=>谢谢\n"
    (conversation,) = marked.parse(text, "sample")
    assert [
        [(line.speaker, line.text, len(line.referents or ())) for line in each.utterances]
        for each in endings(conversation)
    ] == [[("user", "故宫在哪", 0), ("user", *last)] for last in (("远吗", 1), ("谢谢", 0))]


def test_follow_ups_are_many_and_no_held_out_one_is_trained_on():
    def texts(*folders):
        talks = (it for name in folders for it in read_labelled(ROOT / "assets/referents" / name))
        return [tuple(line.text for line in talk.utterances) for talk in talks]

    trained = texts("train", "contrasts")
    assert len(trained) >= 5000
    assert {talk[:2] for talk in trained} & {talk[:2] for talk in texts("dev", "test")} == set()
