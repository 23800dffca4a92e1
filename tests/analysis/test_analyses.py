import pytest
from support import CHAT, MARKED, TINY, fit, marked_examples, new_pipeline

from spacy_dpr.analysis import inspection, plots
from spacy_dpr.architectures.model import head_of
from spacy_dpr.architectures.torch_layer import network_of
from spacy_dpr.cli import analyse, main
from spacy_dpr.errors import InputError, MissingDependencyError
from spacy_dpr.formats import marked
from spacy_dpr.pipeline.scoring import Comparison

SMALL = {"word_width": 8, "width": 8, "before": 2, "after": 1, "snippet": 2}


def untrained(encoder):
    nlp = new_pipeline(encoder)
    fit(nlp, marked_examples(nlp), steps=0)
    return nlp, nlp.get_pipe("dropped_pronouns")


def test_corpus_statistics(tmp_path, capsys):
    (tmp_path / "a.txt").write_text(MARKED + "[doc]\n“<他>走了”\n<他>没走\n", encoding="utf-8")
    assert main(["corpus-stats", str(tmp_path / "a.txt")]) == 0
    report = capsys.readouterr().out
    assert "| 11 | 12 | 66.7 | 83.3 |" in report
    assert "| speaker changes | 2 | 0.0 | 你→我 1, 我→previous_utterance 1 |" in report
    assert "| speakers unknown | 1 | 100.0 | 他→他 1 |" in report


def test_confusions_count_misses_and_false_alarms():
    gold, found = (marked.parse(text, "") for text in ("<他>说<我>想走", "<她>说想<我>走"))
    assert Comparison.of(gold, found).tally().confusions == {
        ("他", "她"): 1,
        ("我", None): 1,
        (None, "我"): 1,
    }


@pytest.mark.parametrize(("name", "heads"), [("Paper", 4), ("NDPR", 1)])
def test_attention_is_over_the_slots_own_context(name, heads):
    nlp, pipe = untrained({"@architectures": f"spacy_dpr.{name}Encoder.v1", **SMALL})
    text = "一号\n两位\n三天了\n四楼\n五点\n六月"
    keys, weights = inspection.attention(pipe, nlp.make_doc(text), text.index("楼"))
    assert "".join(keys) == "\n两位\n三天了\n五点\n"
    assert weights.sum(1) == pytest.approx([1] * heads, abs=1e-5)


def test_the_fast_encoders_attention_honours_lookahead():
    nlp, pipe = untrained(TINY)
    pipe.lookahead = 0
    keys, weights = inspection.attention(pipe, nlp.make_doc(CHAT), CHAT.index("想"))
    assert weights[:, : keys.index("\n") + 1].sum(1) == pytest.approx([1] * 4)
    with pytest.raises(InputError, match="no pronoun can stand"):
        inspection.attention(pipe, nlp.make_doc("hello"), 2)


def test_transitions_run_from_the_row_to_the_column(tmp_path, monkeypatch):
    nlp, pipe = untrained(TINY)
    first, second = (1 + pipe.labels.index(label) for label in ("我", "pleonastic"))
    network_of(head_of(pipe.model)).gcrf.vertical.data[first, second] = 3
    nlp.to_disk(tmp_path)
    drawn = []
    monkeypatch.setattr(analyse, "chinese_font", lambda path: None)
    monkeypatch.setattr(analyse, "save_heatmap", lambda heat_map, *_: drawn.append(heat_map))
    assert main(["plot-transitions", "--pipeline", str(tmp_path), "-o", "a.png"]) == 0
    (shown,) = drawn
    assert shown.values[shown.rows.index("我"), shown.columns.index("pleonastic")] == 3
    assert "我的" not in shown.rows


@pytest.mark.filterwarnings("error:Glyph")
@pytest.mark.parametrize("plot", ["transitions", "attention", "confusions"])
def test_plots_are_drawn_with_no_glyph_missing(plot, overfit, tmp_path):
    try:
        plots.chinese_font()
    except MissingDependencyError as error:
        pytest.skip(str(error))
    overfit.to_disk(tmp_path / "pipeline")
    (tmp_path / "a.txt").write_text("A\t<你>付$\\x$了吗？\n" + MARKED, encoding="utf-8")
    inputs = [] if plot == "transitions" else [str(tmp_path / "a.txt")]
    command = [f"plot-{plot}", *inputs, "--pipeline", str(tmp_path / "pipeline")]
    assert main([*command, "-o", str(tmp_path / "a.png")]) == 0
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")
    assert main([*command, "-o", str(tmp_path / "b.png"), "--font", str(tmp_path / "a.txt")]) == 1
