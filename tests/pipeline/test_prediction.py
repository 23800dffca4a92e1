"""How the component reads text, whatever its weights."""

import pytest
import spacy
from support import (
    CHAT,
    by_utterance,
    found,
    python,
    scores,
    shipped_output,
)

from spacy_dpr import InputError, make_doc
from spacy_dpr.inference.live import LiveChat
from spacy_dpr.pipeline.docs import transcript_of

pytestmark = pytest.mark.usefixtures("stand_in")

LONG = "\n".join([CHAT] * 8)


def configured(segmenter="char", **config):
    nlp = spacy.blank("zh", config={"nlp": {"tokenizer": {"segmenter": segmenter}}})
    nlp.add_pipe("dropped_pronouns", config=config)
    return nlp


def assert_on_token_boundaries(doc):
    before = [(token.idx, token._.dropped_pronoun) for token in doc]
    after = [(token.idx + len(token), token._.dropped_pronoun_after) for token in doc]
    assert found(doc) == sorted(pair for pair in before + after if pair[1]) != []


def test_three_lines_work_with_no_import():
    script = """
import spacy
nlp = spacy.blank("zh")
nlp.add_pipe("dropped_pronouns")
print(nlp(input())._.restored_text)
"""
    assert python("-c", script, input="到哪儿了？") == shipped_output("到哪儿了？") + "\n"


def test_entry_points_import_no_optional_package():
    script = """
import sys
from importlib.metadata import distribution
for point in distribution("spacy-dpr").entry_points:
    point.load()
optional = {"spacy_transformers", "transformers", "peft", "eflomal", "matplotlib", "ray"}
optional |= {"sacremoses"}
print(sys.modules.keys() & optional)
"""
    assert python("-c", script) == "set()\n"


@pytest.mark.parametrize(
    "text", ["", "\n", "。", "嗯\n哈哈", " ", "A\t", "\t", "\r\n\n ", "\x00[SEP]"]
)
@pytest.mark.parametrize("lookahead", [None, 0, 1])
def test_texts_with_nothing_to_restore(text, lookahead):
    nlp = configured(lookahead=lookahead)
    for doc in (nlp(text), next(nlp.pipe([text, CHAT]))):
        assert doc._.restored_text == text


def test_labels_do_not_depend_on_the_batch(stand_in):
    texts = [CHAT, "", "吃了吗", LONG, "不知道 " * 90]
    for text, together in zip(texts, stand_in.pipe(texts), strict=True):
        assert found(together) == found(stand_in(text))
        assert scores(together) == pytest.approx(scores(stand_in(text)), abs=1e-4)


def test_labels_depend_on_who_is_who_but_not_on_names(stand_in):
    renamed = stand_in(CHAT.replace("A\t", "我 的，妈妈\t").replace("B\t", "A\t"))
    assert (by_utterance(renamed), scores(renamed)) == (
        by_utterance(stand_in(CHAT)),
        scores(stand_in(CHAT)),
    )
    assert scores(stand_in(CHAT.replace("B\t", "A\t"))) != scores(renamed)
    assert {record.speaker for record in renamed._.dropped_pronouns} == {"我 的，妈妈", "A"}


def test_any_number_of_speakers(stand_in):
    doc = stand_in("\n".join(f"{number}\t吃饭了吗" for number in range(40)))
    assert {record.speaker for record in doc._.dropped_pronouns} & {"38", "39"}


@pytest.mark.parametrize("keys", [("speaker", "text"), ("role", "content")])
def test_make_doc_gives_the_same_labels(stand_in, keys):
    nulls = dict.fromkeys(("speaker", "text", "role", "content"))
    messages = [nulls | dict(zip(keys, line.split("\t"), strict=True)) for line in CHAT.split("\n")]
    doc = stand_in(make_doc(stand_in, messages))
    assert "\t" not in doc.text
    assert (by_utterance(doc), scores(doc)) == (
        by_utterance(stand_in(CHAT)),
        scores(stand_in(CHAT)),
    )


def test_make_doc_keeps_newlines_tabs_and_empty_messages():
    nlp = configured(threshold=0)
    messages = [
        {"text": " 到\t了\n吗 ", "speaker": 7},
        {"role": "bot", "content": None},
        {"text": "没"},
    ]
    doc = nlp(make_doc(nlp, messages))
    assert doc.text == " 到\t了\n吗 \n\n没"
    assert {(each.utterance, each.speaker) for each in doc._.dropped_pronouns} == {
        (0, "7"),
        (2, None),
    }
    assert nlp(make_doc(nlp, []))._.dropped_pronouns == []


@pytest.mark.parametrize("message", [7, {"speaker": "A"}, {"text": [7]}])
def test_make_doc_names_a_bad_message(stand_in, message):
    with pytest.raises(InputError, match="message 1: expected"):
        make_doc(stand_in, [{"text": "好"}, message])


@pytest.mark.parametrize("lookahead", [0, 1, 2])
def test_turns_past_the_lookahead_change_nothing(lookahead):
    nlp, lines = configured(lookahead=lookahead, threshold=0.05), LONG.split("\n")
    whole = nlp(LONG)._.dropped_pronouns
    for count in (3, 4, 22, 23, 24, 41):
        settled = [
            [record for record in records if record.utterance < count - lookahead]
            for records in (whole, nlp("\n".join(lines[:count]))._.dropped_pronouns)
        ]
        assert (
            [(each.offset, each.label) for each in settled[0]]
            == [(each.offset, each.label) for each in settled[1]]
            != []
        )
        assert [each.score for each in settled[0]] == pytest.approx(
            [each.score for each in settled[1]], abs=1e-4
        )


def test_a_lower_threshold_finds_more():
    everything = configured(threshold=0)(CHAT)._.dropped_pronouns
    ranked = sorted(record.score for record in everything)
    for threshold in (0.02, 0.6, ranked[len(ranked) // 4], ranked[-3]):
        expected = [record for record in everything if record.score >= threshold]
        assert configured(threshold=threshold)(CHAT)._.dropped_pronouns == expected
        assert 0 < len(expected) < len(everything)


def test_speaker_prefixes_are_never_labelled():
    doc = configured(threshold=0)("想你了\t好\n来 吧\t走")
    assert set() < {offset for offset, _ in found(doc)} <= {4, 5, 10, 11}


@pytest.mark.parametrize(
    "text", ["A\t吃了吗\nB\t还没\n" * 2500, "想去看电影" * 10_000], ids=["turns", "one line"]
)
def test_long_docs_go_in_bounded_batches_and_nothing_is_cut(text):
    nlp = configured(threshold=0)
    doc = nlp(text)
    assert found(doc)[-1][0] > len(text) - 50
    transcript = transcript_of(doc)
    pipe = nlp.get_pipe("dropped_pronouns")
    batches = list(pipe.plan().batches([doc], {0: transcript}))
    assert max(batch.rows("cpu").codes.numel() for batch in batches) <= 16384
    cores = (item.slots_in(item.window.output_span) for batch in batches for item in batch.items)
    covered = sorted(slot for core in cores for slot in range(core.start, core.stop))
    assert covered == list(range(len(transcript.slots)))


def test_jieba():
    pytest.importorskip("jieba")
    assert_on_token_boundaries(configured("jieba")(CHAT))


def test_pkuseg(tmp_path):
    pkuseg = pytest.importorskip("spacy_pkuseg")
    words = "周末 有空 吗 ？\n前天 把 脚 崴 了\n去 医院 看 了 吗 ？\n医生 说 得 休息 两周\n"
    (tmp_path / "words.txt").write_text(words * 3, encoding="utf-8")
    (tmp_path / "model").mkdir()
    paths = [str(tmp_path / name) for name in ("words.txt", "words.txt", "model")]
    pkuseg.train(*paths, train_iter=3)
    nlp = configured("pkuseg")
    nlp.tokenizer.initialize(pkuseg_model=paths[2], pkuseg_user_dict="default")
    doc = nlp(CHAT)
    assert "医院" in [token.text for token in doc]
    assert_on_token_boundaries(doc)


def test_inside_zh_core_web_sm():
    nlp = pytest.importorskip("zh_core_web_sm").load()
    tags = [token.tag_ for token in nlp(CHAT)]
    nlp.add_pipe("dropped_pronouns")
    assert [token.tag_ for token in nlp(CHAT)] == tags
    assert_on_token_boundaries(nlp(CHAT))


def test_two_processes_after_the_parent_has_predicted():
    script = f"""
import spacy, spacy_dpr, torch
torch.set_num_threads(2)
nlp = spacy.blank("zh")
nlp.add_pipe("dropped_pronouns", config={{"threshold": 0.01}})
messages = [{{"role": "user", "content": "吃饭了吗"}}]
inputs = lambda: [{LONG!r}, "", spacy_dpr.make_doc(nlp, messages)] * 2
one, two = (
    [[(each.offset, each.label, each.speaker) for each in doc._.dropped_pronouns] for doc in docs]
    for docs in (nlp.pipe(inputs(), n_process=n, batch_size=2) for n in (1, 2))
)
print(one == two, {{speaker for _, _, speaker in two[2]}})
"""
    assert python("-c", script, timeout=120) == "True {'user'}\n"


@pytest.mark.parametrize("text", ["Where are you?", "123", "👍"])
def test_a_line_with_no_chinese_gets_no_marks_by_any_route(text):
    nlp = configured(threshold=0)
    assert {record.utterance for record in nlp(f"{text}\n走吧")._.dropped_pronouns} == {1}
    assert LiveChat(nlp).add(text).pronouns == []


def test_a_stray_tab_is_whitespace(stand_in):
    assert found(stand_in("到哪儿了？\t")) == found(stand_in("到哪儿了？")) != []


def test_make_doc_reads_the_text_parts_of_a_message(stand_in):
    parts = [{"type": "text", "text": "看"}, {"type": "image_url"}, {"text": "好看吗"}]
    assert make_doc(stand_in, [{"role": "user", "content": parts}]).text == "看\n好看吗"
