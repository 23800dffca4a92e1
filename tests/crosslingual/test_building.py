import pytest
from hypothesis import given
from hypothesis import strategies as st
from translation_support import EN_FR, document

from scripts.crosslingual.data import hold_out
from spacy_dpr import InputError
from spacy_dpr.crosslingual import Document, Sentence
from spacy_dpr.crosslingual.building import hide_pronouns
from spacy_dpr.crosslingual.pairs import PAIRS
from spacy_dpr.crosslingual.parallel_text import read_parallel, symmetrise
from spacy_dpr.crosslingual.sentences import parse_sentence


@pytest.mark.parametrize(
    ("pair", "source", "target", "links", "hidden", "classes"),
    [
        ("en-fr", "It is", "C' est", "0-0 0-1 1-1", "REPLACE_0 est", "ce"),
        ("en-fr", "so it works", "donc ça marche", "0-0 2-2", "donc REPLACE_1 marche", "cela"),
        ("en-fr", "I see it", "Je le vois", "0-0 1-2 2-1 2-2", "Je REPLACE_2 vois", "OTHER"),
        ("en-fr", "and it rains", "et pluie", "0-0 2-1", "et REPLACE_1 pluie", "OTHER"),
        ("en-fr", "he says it", "il dit", "0-0 1-1", "il dit REPLACE_2", "OTHER"),
        ("en-fr", "Do they sing", "Chantent-ils", "1-0 2-0", "Chantent-ils", ""),
        ("en-fr", "it", "rien", "", "rien", ""),
        ("en-fr", "it goes", "il|PRON aller|VER", "0-0 1-1", "REPLACE_0 aller|VER", "il"),
        ("fr-en", "elle dort", "she sleeps", "0-0 1-1", "REPLACE_0 sleeps", "she"),
        ("en-de", "they say it", "man sagt es", "0-0 2-2", "REPLACE_0 sagt REPLACE_2", "man es"),
        ("de-en", "Es geht", "That works", "0-0 1-1", "REPLACE_0 works", "this"),
    ],
)
def test_hiding_pronouns(pair, source, target, links, hidden, classes):
    built = hide_pronouns(parse_sentence(source, target, links), PAIRS[pair])
    assert (" ".join(built.target), " ".join(built.classes)) == (hidden, classes)


@st.composite
def aligned_sentences(draw):
    source = draw(st.lists(st.sampled_from(["it", "They", "go"]), min_size=1, max_size=5))
    target = draw(st.lists(st.sampled_from(["il", "Ça", "va", "le"]), min_size=1, max_size=5))
    link = st.tuples(st.integers(0, len(source) - 1), st.integers(0, len(target) - 1))
    return Sentence(tuple(source), tuple(target), tuple(sorted(draw(st.sets(link)))))


@given(aligned_sentences())
def test_the_removed_words_restore_the_target_and_its_alignments(sentence):
    built = hide_pronouns(sentence, EN_FR)
    target = list(built.target)
    for placeholder, word in zip(built.placeholders, built.words, strict=True):
        assert (placeholder.source, placeholder.target) in built.alignments
        target[placeholder.target] = word
    kept = [index for index, word in enumerate(target) if word != "NONE"]
    assert tuple(target[index] for index in kept) == sentence.target
    assert {(left, kept[right]) for left, right in sentence.alignments} <= set(built.alignments)


def test_symmetrising_adds_links_between_free_words_only():
    assert symmetrise({(0, 0), (1, 1), (0, 2)}, {(0, 0), (2, 0)}) == ((0, 0), (1, 1))


def read(tmp_path, source, target, **options):
    for name, text in (("en", source), ("fr", target)):
        (tmp_path / name).write_text(text, "utf-8")
    return read_parallel(tmp_path / "en", tmp_path / "fr", EN_FR, **options)


def test_parallel_text_is_tokenized_as_the_task_is(tmp_path):
    pytest.importorskip("sacremoses")
    found = read(tmp_path, "<d>\nIt's tea&jam.\n\n[doc]\nNo\n\n\n", "<d>\nC’est ça.\n\n<d>\nNon")
    assert [(each.id, each.sentences[0].line) for each in found] == [
        ("1", "It 's tea & jam .\tC' est ça .\t"),
        ("2", "No\tNon\t"),
    ]


@pytest.mark.parametrize(
    ("source", "target", "cause"),
    [
        ("a\nb\n", "a\n", "en has 2 lines and .*fr has 1"),
        ("a\n<d>\n", "a\nb\n", "en:2: a document starts"),
        ("\n", "", "no sentence"),
    ],
)
def test_texts_that_do_not_go_line_for_line(tmp_path, source, target, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, source, target, tokenized=True)


def test_held_out_documents_share_no_example_with_training():
    context, repeated = document().sentences[:2]
    documents = [
        Document((context, repeated, Sentence((f"w{number}",), ())), str(number))
        for number in range(200)
    ]
    splits = hold_out(documents)
    assert sorted(int(each.id) for own in splits.values() for each in own) == list(range(200))
    assert 0 < len(splits["dev"]) < len(splits["test"]) < len(splits["train"])
    assert {len(each.sentences) for each in splits["test"]} == {3}
    assert not any(repeated in each.sentences for each in splits["train"])
