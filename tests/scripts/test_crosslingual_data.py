import pytest
from support import ROOT, SHARED, needs_shared
from translation_support import EN_FR, TASK

from scripts.crosslingual import data as public
from scripts.data.fetch import fetch, read_manifest
from spacy_dpr.crosslingual.pairs import PAIRS

MANIFEST = ROOT / "assets/crosslingual.tsv"
# What each listed file holds, by the end of its name. The subtitles' even lines are wrong.
TEXTS = {
    "LICENSE": "",
    "data.csv": TASK,
    "doc-ids.csv": "1\n1\n1\n2\n2\n",
    "context.src": "A door.\nA door.\nIt shut.\nIt shut.\n",
    "context.trg": "Une porte.\nUne porte.\nElle ferma.\nElle ferma.\n",
    "current.src": "It shut.\nIt shut.\nIt broke.\nIt broke.\n",
    "current.trg": "Elle ferma.\nIl ferma.\nElle cassa.\nIl cassa.\n",
    "tok.en": "They vote\nThey leave\n",
    "tok.fr": "Ils votent\nIls partent\n",
    "alig": "0-0 1-1\n0-0 1-1\n",
    "doc-boundaries": "0\n1\n",
    "en.txt": "<d>\nIt rains.\n",
    "de.txt": "<d>\nEs regnet.\n",
}


@pytest.fixture
def corpora(tmp_path, monkeypatch):
    pytest.importorskip("sacremoses")
    for asset in read_manifest(MANIFEST):
        (text,) = (text for end, text in TEXTS.items() if asset.file.endswith(end))
        (tmp_path / asset.file).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / asset.file).write_text(text, "utf-8")
    diagonal = {(0, 0), (1, 1)}
    monkeypatch.setattr(
        "spacy_dpr.crosslingual.parallel_text.align_both_ways",
        lambda source, target: [(diagonal, diagonal)] * len(source),
    )
    return tmp_path


def classes(documents):
    return {id_: [label for each in own for label in each.classes] for own, id_ in documents}


def test_french_trains_on_the_right_lines_and_tests_on_the_official_files(corpora):
    splits = public.make_splits(corpora, EN_FR)
    wanted = {"news-0": ["ils"], "news-1": ["ils"], "subtitles-0": ["elle", "elle"]}
    assert classes(splits["train"]) == wanted
    assert [each.id for each in splits["dev"]] == [each.id for each in splits["test"]] == ["1", "2"]


@pytest.mark.parametrize(
    ("pair", "wanted"), [("fr-en", {"they", "it"}), ("en-de", {"es"}), ("de-en", {"it"})]
)
def test_the_other_pairs(corpora, pair, wanted):
    documents = [each for own in public.make_splits(corpora, PAIRS[pair]).values() for each in own]
    assert {label for own in classes(documents).values() for label in own} == wanted


@needs_shared
def test_the_listed_checksums_are_right(tmp_path):
    done = list(fetch(read_manifest(MANIFEST), tmp_path, mirror=SHARED / "data"))
    assert done and all(line.startswith("fetched") for line in done)
