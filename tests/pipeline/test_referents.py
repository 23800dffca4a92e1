import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest
import spacy
from spacy.tokens import Doc, DocBin
from spacy.training import Example
from support import FOLLOW_UPS, POINTER, fit, marked_examples
from thinc.api import Adam

from spacy_dpr import InputError
from spacy_dpr.architectures.torch_layer import network_of
from spacy_dpr.pipeline import pointing
from spacy_dpr.pipeline.extensions import set_marks
from spacy_dpr.text.antecedents import LOOKBACK, Antecedents
from spacy_dpr.text.conversation import Mark
from spacy_dpr.text.transcript import by_character

TICKETS = "user\t故宫几点开门？\nassistant\t八点半，天坛是六点。\nuser\t门票多少钱？"
FILM = "user\t《喜宴》的导演是谁？\nassistant\t是李安。\nuser\t他还拍过什么？它的评分高吗，它长吗"


def named(doc):
    return [(it.offset, it.length, it.label, it.referent.text) for it in doc._.pronoun_referents]


def test_it_fits_its_examples(resolving):
    scores = resolving.evaluate(marked_examples(resolving, FOLLOW_UPS))
    assert (scores["referent_p"], scores["referent_r"]) == (1, 1)


def test_a_dropped_possessor(resolving):
    doc = resolving(TICKETS)
    (record,) = doc._.pronoun_referents
    assert (record.offset, record.length, record.label) == (TICKETS.index("门票"), 0, "它的")
    assert (record.referent.start_char, record.to_dict()["referent"], record.utterance) == (
        5,
        "故宫",
        2,
    )
    assert doc._.resolved_text.endswith("\t故宫的门票多少钱？")


def test_written_pronouns_and_no_name_twice_in_a_sentence(resolving):
    with resolving.select_pipes(disable="dropped_pronouns"):
        doc = resolving(FILM)
    assert [fields[1:] for fields in named(doc)] == [(1, "他", "李安"), *[(1, "它", "喜宴")] * 2]
    assert doc._.resolved_text.endswith("\t李安还拍过什么？喜宴的评分高吗，它长吗")


def test_without_the_component_nothing_is_resolved(stand_in):
    doc = stand_in(TICKETS)
    assert (doc._.pronoun_referents, doc._.resolved_text) == ([], doc._.restored_text)


@pytest.mark.parametrize(
    "text", ["", " ", "\n", "它", "Hi\nit?", "它\n它", "。\n他们", "好\n```\n它\n```"]
)
def test_odd_text(resolving, text):
    with resolving.get_pipe("pronoun_referents").using(threshold=0):
        for record in resolving(text)._.pronoun_referents:
            assert record.referent.end_char <= record.offset
            assert "`" not in text


def test_a_gap_that_was_held_back_is_considered(resolving):
    component, text = (
        resolving.get_pipe("pronoun_referents"),
        f"{TICKETS}\nassistant\t六十元。\nuser\t好的，谢谢",
    )
    held = Mark(len(text) - 2, "它", 0.5, 0.5, (("它", 0.5), ("他", 0.5)), unsure=True)
    plain, hinted = resolving.make_doc(text), resolving.make_doc(text)
    set_marks(hinted, [held])
    with component.using(threshold=1e-30):
        last = [component(doc)._.pronoun_referents[-1] for doc in (plain, hinted)]
    assert last[1].offset == held.offset
    assert last[1].score > last[0].score


def test_it_survives_disk_bytes_pickle_processes_and_threads(resolving, tmp_path):
    texts = [TICKETS, FILM] * 4
    with ThreadPoolExecutor(8) as pool:
        threaded = list(map(named, pool.map(resolving, texts)))
    assert threaded == [named(resolving(text)) for text in texts]
    assert list(map(named, resolving.pipe(texts, n_process=2, batch_size=2))) == threaded
    resolving.to_disk(tmp_path)
    fresh = spacy.util.load_model_from_config(resolving.config).from_bytes(resolving.to_bytes())
    for copy in (spacy.load(tmp_path), fresh, pickle.loads(pickle.dumps(resolving))):
        assert named(copy(FILM)) == threaded[1] != []


def test_results_move_with_their_tokens(resolving):
    doc = resolving(TICKETS)
    stored = DocBin(store_user_data=True, docs=[doc]).to_bytes()
    assert named(next(DocBin().from_bytes(stored).get_docs(doc.vocab))) == named(doc)
    joined = Doc.from_docs([resolving("你好\n"), doc])
    assert [it.referent.start_char for it in joined._.pronoun_referents] == [8]
    assert named(doc[-8:].as_doc(copy_user_data=True)) == []


def test_another_segmenter():
    pytest.importorskip("jieba")
    spacy.util.fix_random_seed(0)
    nlp = spacy.blank("zh", config={"nlp": {"tokenizer": {"segmenter": "jieba"}}})
    nlp.add_pipe("pronoun_referents", config={"model": POINTER})
    fit(nlp, marked_examples(nlp, FOLLOW_UPS), steps=60)
    assert [token.text for token in nlp(TICKETS)._.pronoun_referents[-1].referent] == ["故宫"]


def test_results_do_not_depend_on_how_many_windows_are_held(resolving, monkeypatch):
    text = "\n".join([TICKETS, "assistant\t" + "八点半，天坛是六点。" * 150, FILM] * 2)
    with resolving.get_pipe("pronoun_referents").using(threshold=0.05):
        whole = named(resolving(text))
        monkeypatch.setattr(pointing, "_WINDOWS", 1)
        assert [named(doc) for doc in resolving.pipe([text, "好", text])] == [whole, [], whole]
    assert len(whole) > 4


def test_it_looks_past_long_answers_and_no_further_than_its_limit():
    lines = ["天坛", "故宫", *["很长的回答。" * 500] * (LOOKBACK - 1), "门票"]
    text = Antecedents(by_character("\n".join(lines)))
    reach = text.in_reach(len(text.sentence_starts) - 2)
    assert text.name(reach[0], 2) == "故宫"
    assert len(reach) <= 1000 * LOOKBACK


def test_a_bare_initialize_keeps_the_weights_and_unlabelled_lines_teach_nothing(resolving):
    resolving.initialize()
    doc = resolving.make_doc(TICKETS)
    assert resolving.update([Example(doc, doc)], sgd=Adam())["pronoun_referents"] == 0
    assert len(named(resolving(TICKETS))) == 1


def test_an_own_model_needs_labels_and_training():
    nlp = spacy.blank("zh")
    nlp.add_pipe("pronoun_referents", config={"model": POINTER})
    with pytest.raises(InputError, match="run referents"):
        nlp("好")
    with pytest.raises(InputError, match="no referents to learn"):
        nlp.initialize()


def test_a_donated_encoder_is_cut_to_the_configs_depth():
    nlp = spacy.blank("zh")
    model = POINTER | {"encoder": POINTER["encoder"] | {"depth": 1}}
    component = nlp.add_pipe("pronoun_referents", config={"model": model})
    component.initialize(lambda: marked_examples(nlp, FOLLOW_UPS), encoder_from="fast")
    component.from_bytes(component.to_bytes())
    encoder = network_of(component.model.get_ref("encoder"))
    assert (len(encoder.blocks), encoder.settings["width"]) == (1, 192)
