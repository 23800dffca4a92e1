import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st
from spacy.vocab import Vocab
from support import SHARED, needs_shared
from translation_support import EN_FR, NAME, TAGGED, TASK, document

from spacy_dpr import InputError
from spacy_dpr.crosslingual import Document, Sentence, docs, make_input, read_task, write_task
from spacy_dpr.crosslingual.pairs import PAIRS, split_tag


@pytest.fixture
def path(tmp_path):
    return tmp_path / "task.tsv"


@pytest.mark.parametrize("text", [TASK, TAGGED, "\t\t\t\t\n" + TASK])
def test_both_forms_are_written_as_they_were_read(path, text):
    path.write_text(text, "utf-8")
    write_task(path, read_task(path, "en-fr"))
    assert path.read_text("utf-8") == text
    assert list(path.parent.iterdir()) == [path]


@needs_shared
def test_a_real_file_and_its_ids_are_written_as_they_were_read(path):
    folder = SHARED / "data/discomt2015/resources/test/teddev"
    documents = read_task(folder / "data.csv", "en-fr", doc_ids=folder / "doc-ids.csv")
    write_task(path, documents)
    assert len(documents) == 11
    assert path.read_bytes() == (folder / "data.csv").read_bytes()
    assert path.with_name("task.tsv.doc-ids").read_bytes() == (folder / "doc-ids.csv").read_bytes()


@pytest.mark.parametrize(
    "data",
    [
        TASK.encode("utf-8-sig"),
        TASK.encode("utf-16"),
        TASK.encode("utf-16-be"),
        TASK.encode("utf-16-le"),
        TASK.encode("cp1252"),
        TASK.replace("\n", "\r\n").encode(),
        TASK.replace("\n", "\r").encode(),
        TASK.replace("\n", " \t\n\n").encode(),
        TASK.rstrip().encode(),
    ],
)
def test_files_as_people_save_them(path, data):
    path.write_bytes(data)
    assert read_task(path, "en-fr") == [document()]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("It\tREPLACE_0\t0-0", "5 tab-separated columns .* got 3"),
        ("il\til\tIt\tREPLACE_0\t0-0\tmore", "got 6"),
        ("er\ter\tIt\tREPLACE_0\t0-0", "a class of en-fr .* got 'er'"),
        ("il il\t\tIt\tREPLACE_0\t0-0", r"one class for each .* \(1\), got 2"),
        ("il\til\tIt\tpleut\t0-0", r"one class for each .* \(0\), got 1"),
        ("il\til y\tIt\tREPLACE_0\t0-0", "one removed word for each"),
        ("il\til\tIt\tREPLACE_1\t0-0", "1 source tokens, got 'REPLACE_1'"),
        ("il\til\tIt\tREPLACE_x\t0-0", "got 'REPLACE_x'"),
        ("il\til\tIt\tREPLACE_0\t0:0", "such as 0-1, got '0:0'"),
        ("il\til\tIt\tREPLACE_0\t0-1", "0-1 is outside"),
    ],
)
def test_a_malformed_line_gets_its_file_line_and_cause(path, line, cause):
    path.write_text(f"{TASK}{line}\n", "utf-8")
    with pytest.raises(InputError, match=f"task.tsv:6: .*{cause}"):
        read_task(path, "en-fr")


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "no sentence"),
        (TASK.encode() + b"\xff", ":6: not UTF-8"),
        (b"PK\3\0\0\7" * 3, "binary"),
    ],
)
def test_files_that_are_no_task_data(path, data, cause):
    path.write_bytes(data)
    with pytest.raises(InputError, match=cause):
        read_task(path, "en-fr")


def test_document_ids_survive_both_formats(path, tmp_path, monkeypatch):
    documents = [document(TASK.replace("ça\t", "cela\t"), "talk"), document(TAGGED, "7")]
    write_task(path, documents)
    monkeypatch.setattr(docs, "_LONGEST_DOC", 100)
    docs.write_documents(tmp_path / "a.spacy", read_task(path, "en-fr"), EN_FR)
    assert docs.read_documents(tmp_path / "a.spacy", EN_FR) == documents
    with pytest.raises(InputError, match=r"a\.spacy: expected data for en-de, got data for en-fr"):
        docs.read_documents(tmp_path / "a.spacy", PAIRS["en-de"])

    write_task(path, [document()])  # the old ids must not stay beside it
    assert read_task(path, "en-fr") == [document(id_="1")]
    (tmp_path / "ids").write_text("1\n2\n")
    with pytest.raises(InputError, match=r"expected 5 document ids.* got 2"):
        read_task(path, "en-fr", doc_ids=tmp_path / "ids")


def test_a_failed_write_leaves_no_file(path):
    with pytest.raises(InputError, match="document id"):
        write_task(path, [document(id_="two words")])
    assert list(path.parent.iterdir()) == []


def test_a_newer_corpus_is_refused():
    doc = docs.to_doc(Vocab(), document(), EN_FR)
    doc.spans[NAME].attrs["format"] += 1
    with pytest.raises(InputError, match="upgrade"):
        docs.to_document(doc, EN_FR)


WORDS = st.lists(st.text("aé|'\u00a0\u2028-0", min_size=1, max_size=3), max_size=3).map(tuple)


@given(st.lists(st.tuples(WORDS, WORDS, WORDS, st.booleans()), min_size=1, max_size=3))
def test_any_tokens_survive_a_doc(rows):
    sentences = [
        Sentence((*source, "it"), (*left, "REPLACE_0", *right), ((0, 0),), ("il",), ("Il",))
        if labelled
        else Sentence(source, left)
        for source, left, right, labelled in rows
    ]
    wanted = Document(tuple(sentences), "1")
    assert docs.to_document(docs.to_doc(Vocab(), wanted, EN_FR), EN_FR) == wanted


@pytest.mark.parametrize(
    ("pair", "classes", "aliases"),
    [
        ("en-fr", "ce elle elles il ils cela on", {"C’": "ce", "ç'": "cela", "ca": "cela"}),
        ("en-fr", "ce elle elles il ils cela on", {unicodedata.normalize("NFD", "ça"): "cela"}),
        ("fr-en", "he she it they this these there", {"that": "this", "those|DT": "these"}),
        ("en-de", "er sie es man", {"Sie": "sie", "NONE": "OTHER"}),
        ("de-en", "he she it they you this these there", {"that": "this", "those": "these"}),
    ],
)
def test_classes_and_aliases(pair, classes, aliases):
    assert PAIRS[pair].classes == (*classes.split(), "OTHER")
    assert {alias: PAIRS[pair].class_named(alias) for alias in aliases} == aliases


def test_a_tag_follows_the_last_bar():
    tokens = ["a|b|NOM", "||SYM", "|", "mot"]
    assert list(map(split_tag, tokens)) == [("a|b", "NOM"), ("|", "SYM"), ("|", ""), ("mot", "")]


def test_make_input():
    line = "So it goes\tREPLACE_1 va\t1-0 2-1"
    assert make_input("So  it goes\n", "REPLACE_1 va", "1-0 2-1") == line
    assert make_input(["So", "it", "goes"], ["REPLACE", "va"], [(1, 0), (2, 1)]) == line
    with pytest.raises(InputError, match="no alignment"):
        make_input("it", "REPLACE", [])
    with pytest.raises(InputError, match="whitespace"):
        make_input(["it\tis"], "REPLACE_0", [])
