"""spaCy's own tools, on our components."""

import re

import pytest
import spacy
import torch
from spacy import displacy
from spacy.cli import app
from spacy.cli.apply import apply
from spacy.matcher import Matcher
from support import (
    CHAT,
    FOLLOW_UPS,
    MARKED,
    ROOT,
    TINY,
    found,
    marked_examples,
    new_pipeline,
    scores,
)
from thinc.api import Adam
from translation_support import TASK
from typer.testing import CliRunner

from spacy_dpr import InputError
from spacy_dpr.cli import main
from spacy_dpr.formats import marked
from spacy_dpr.formats.labelled import write_labelled
from spacy_dpr.pipeline import extensions
from spacy_dpr.pipeline.loading import load_pipeline

TEXT = "A\t到哪儿了？\nB\t刚下地铁，马上到\nA\t好，我在门口等"


def test_the_matcher_takes_the_label_as_text(overfit):
    matcher = Matcher(overfit.vocab)
    matcher.add("I", [[{"_": {"dropped_pronoun_": "我"}}]])
    doc = overfit(TEXT)
    assert [doc[start].text for _, start, _ in matcher(doc)] == ["刚", "马"]
    assert doc[0]._.dropped_pronoun_ == ""


@pytest.mark.parametrize("cut", range(1, 24))
def test_two_spans_share_out_a_docs_pronouns(overfit, cut):
    doc = overfit(TEXT)
    spans = doc[:cut], doc[cut:]
    assert [it for span in spans for it in span._.dropped_pronouns] == doc._.dropped_pronouns
    assert "".join(span._.restored_text for span in spans) == doc._.restored_text
    for span in spans:
        labels = [record.label for record in span._.dropped_pronouns]
        assert [label for _, label in found(span.as_doc(copy_user_data=True))] == labels


def test_a_sentence_as_a_doc_has_no_pronoun_from_an_earlier_end(overfit):
    doc = overfit("下雨了 伞忘带了\n谢谢 再见")
    assert doc[9]._.dropped_pronoun_after == "你"
    assert found(doc[10:].as_doc(copy_user_data=True)) == []


def test_results_are_read_once_and_follow_edits(overfit, monkeypatch):
    doc, reads, read = overfit(TEXT), [], extensions.annotated_turns
    monkeypatch.setattr(extensions, "annotated_turns", lambda doc: reads.append(1) or read(doc))
    for record in doc._.dropped_pronouns:
        doc._.restoration.to_restored(record.offset)
    assert len(reads) == 1
    doc[2]._.dropped_pronoun = "他"
    assert doc._.restored_text.startswith("A\t他到")
    with doc.retokenize() as retokenizer:
        retokenizer.merge(doc[0:3])
    assert doc._.restored_text.startswith("A\t到")


def test_spans_key_serves_displacy(stand_in):
    assert not stand_in(CHAT).spans
    nlp = spacy.blank("zh")
    nlp.add_pipe("dropped_pronouns", config={"spans_key": "pronouns"})
    doc = nlp(CHAT)
    assert [(span.start_char, span.label_) for span in doc.spans["pronouns"]] == found(doc)
    assert "你" in displacy.render(doc, style="span", options={"spans_key": "pronouns"})


def test_convert_takes_the_output_of_spacy_apply(overfit, tmp_path):
    overfit.to_disk(tmp_path / "model")
    (tmp_path / "in.txt").write_text("A\t票买好了\nB\t明天出发", encoding="utf-8")
    apply(tmp_path / "in.txt", tmp_path / "out.spacy", str(tmp_path / "model"), "text", 1, 1)
    assert main(["convert", str(tmp_path / "out.spacy"), "-o", str(tmp_path / "out.txt")]) == 0
    assert (tmp_path / "out.txt").read_text("utf-8") == "[doc]\nA\t票买好了\nB\t<你>明天出发\n"


def test_use_params_swaps_the_averages_in_and_out(stand_in):
    optimizer, examples = Adam(0.05, use_averages=True), marked_examples(stand_in)
    for _ in range(4):
        stand_in.update(examples, sgd=optimizer)
    stand_in.get_pipe("dropped_pronouns").threshold = 0.01
    before = scores(stand_in(CHAT))
    with stand_in.use_params(optimizer.averages):
        averaged, saved = scores(stand_in(CHAT)), stand_in.to_bytes()
    assert averaged != before == scores(stand_in(CHAT))
    assert scores(stand_in.from_bytes(saved)(CHAT)) == averaged


def test_rehearse_says_that_it_does_nothing(stand_in):
    with pytest.warns(UserWarning, match="does not support rehearse"):
        stand_in.rehearse(marked_examples(stand_in))


def test_the_training_tables_columns_differ(stand_in):
    weights = stand_in.config["training"]["score_weights"]
    headings = [key[:10] for key, weight in weights.items() if weight is not None]
    assert len(set(headings)) == len(headings) > 3


@pytest.mark.parametrize("config", sorted(ROOT.glob("configs/*.cfg")), ids=lambda path: path.stem)
def test_the_debug_commands_finish(config, tmp_path, stand_in, request):
    text, corpus = config.read_text("utf-8"), tmp_path / "corpus.spacy"
    component = re.findall(r'factory = "(\w+)"', text)[-1]
    if component == "pronoun_translation":
        (task := tmp_path / "task.tsv").write_text(TASK * 30, encoding="utf-8")
        assert main(["crosslingual", "convert", str(task), "--pair=en-fr", f"-o{corpus}"]) == 0
    else:
        write_labelled(corpus, marked.parse((MARKED + FOLLOW_UPS) * 34, "sample"))
    if base_models := re.findall(r'name = "(\S+/\S+)"', text):
        text = text.replace(base_models[0], request.getfixturevalue("tiny_bert"))
        text = re.sub(r"layers = \d+", "layers = 1", text)
    text = re.sub(r"(?m)^(width|hidden|word_width) = \d+", r"\1 = 16", text)
    (small := tmp_path / "small.cfg").write_text(text, encoding="utf-8")
    paths = [f"--paths.train={corpus}", f"--paths.dev={corpus}"]
    for command, success in (
        (["config", str(config)], "Config is valid"),
        (["data", str(small), *paths], "Summary"),
        (["model", str(small), component, *paths], "model looks good"),
    ):
        with torch.random.fork_rng(devices=[]):
            result = CliRunner().invoke(app, ["debug", *command], catch_exceptions=False)
        assert (result.exit_code, success in result.output) == (0, True), result.output


@pytest.mark.parametrize("own_model", [False, True])
@pytest.mark.parametrize("kept", [0, 0.5])
def test_an_emptied_or_cut_file_is_refused_in_one_line(
    stand_in, overfit, tmp_path, own_model, kept
):
    (overfit if own_model else stand_in).to_disk(tmp_path)
    for path in filter(lambda path: path.is_file(), sorted(tmp_path.rglob("*"))):
        whole = path.read_bytes()
        if len(whole) > 1:
            path.write_bytes(whole[: int(len(whole) * kept)])
            with pytest.raises(InputError, match=re.escape(str(tmp_path))) as caught:
                load_pipeline(tmp_path)
                pytest.fail(f"{path} was accepted")
            assert "\n" not in str(caught.value)
            path.write_bytes(whole)


def test_an_untrained_pipeline_still_saves_and_loads(tmp_path):
    new_pipeline(TINY).to_disk(tmp_path)
    with pytest.raises(InputError, match="no weights"):
        spacy.load(tmp_path)("好")
