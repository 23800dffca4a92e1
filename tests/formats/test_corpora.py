"""The fixtures are our own, in the layouts that the corpora's loaders read."""

import json
from pathlib import Path

import pytest
from support import SHARED, needs_shared, script

from spacy_dpr.cli import main
from spacy_dpr.formats.labelled import read_labelled

ZHIDAO = """\
id,tokens,labels
1037,*pro* 怎么 装 *pro*,"[1, 3]"
1037,*pro* 先 装 Windows 10,[2]
1038,谢谢 *pro*,[2]
1253,不 客气,[]
1254,*OP* 坏 了,[11]
"""
WORDS = {"到": 1, "了": 2, "*T*-1": 3, "好": 4}
SMS = """\
\ufeffxml_number,other,utt_index,label_g,x_part
98,,"[1, 2]","[2, 0]","[1, 1]"
99,,"[3, 1, 2, 4]","[1, 0, 0, 4]","[1, 1, 1, 2]"
585,,[4],[0],[1]
586,,[1],[16],[2]
"""
TREES = """\
(TOP (IP (NP-SBJ (-NONE- *pro*))
         (VP (VV 想)
             (IP (NP-SBJ (-NONE- *PRO*)) (VP (VV 问) (NP-OBJ (-NONE- *pro*-1)))))))

( (IP (CP (-NONE- *OP*) (IP (-NONE- *T*-1) (VV 走)) (DEC 的)) (PU -LRB-) (NN 人) (PU -RRB-)))
"""
MZPRT = "[doc]\n<我>_S 看过<三体>了\n<这个>_S 送给<你們>_O\n[doc]\n好\n"
FILES = {
    "zhidao": ("a.csv", ZHIDAO),
    "sms": ("a.csv", SMS),
    "ontonotes": ("data/development/tc/ch_0000.parse", TREES),
    "mzprt": ("Web_Fiction_valid.zh", MZPRT),
}


@pytest.fixture
def convert(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("words.json").write_text(json.dumps(WORDS))

    def run(layout, *options, change=str, encoding="utf-8"):
        """Return the corpus as marked text, by way of a DocBin, or else the error."""
        path = Path("in", FILES[layout][0])
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(change(FILES[layout][1]), encoding=encoding, newline="")
        options += ("--vocabulary", "words.json") if layout == "sms" else ()
        if main(["convert", "in", "--from", layout, *options, "-o", "out.spacy"]):
            return capsys.readouterr().err
        assert main(["convert", "out.spacy", "-o", "out.txt"]) == 0
        return Path("out.txt").read_text("utf-8").removeprefix("[doc]\n")

    return run


@pytest.mark.parametrize(
    ("layout", "split", "expected"),
    [
        ("zhidao", "train", "<我>怎么装<它>\n<你>先装Windows 10\n"),
        ("zhidao", "dev", "谢谢<你>\n[doc]\n不客气\n"),
        ("zhidao", "test", "<other>坏了\n"),
        ("sms", "test", "1\t<你>到了\n"),
        ("sms", "train", "1\t<我>到了\n2\t<previous_utterance>好\n[doc]\n1\t好\n"),
        ("sms", "dev", "2\t<她们>到\n"),
        ("ontonotes", "dev", "<?>想问<?>\n走的(人)\n"),
        ("mzprt", "dev", "<我>看过\\<三体>了\n<other>送给<你们>\n[doc]\n好\n"),
    ],
)
def test_layouts_and_splits(convert, layout, split, expected):
    assert convert(layout, "--split", split) == expected


@pytest.mark.parametrize("layout", FILES)
def test_files_as_people_save_them(convert, layout):
    def saved(text):
        if layout in ("zhidao", "sms"):
            text = "导出的数据\n\n" + text.lstrip("\ufeff").replace(", ", "|").replace(
                ",", ";"
            ).replace("|", ",")
        return text.replace("\n", "\r\n\r\n")

    assert convert(layout, change=saved, encoding="utf-16") == convert(layout)
    assert "[doc]" in Path("out.txt").read_text("utf-8")


def test_tab_separated_zhidao(convert):
    def tabbed(text):
        return text.replace(",", "\t").replace('"[1\t 3]"', "[1, 3]")

    assert convert("zhidao", "--split", "train", change=tabbed).startswith("<我>怎么装<它>\n")


def test_ontonotes_documents_by_list(convert):
    Path("dev.id").write_text("data/chinese/annotations/tc/ch/00/ch_0000\n")
    assert convert("ontonotes", "--ids", "dev.id").startswith("<?>想问")
    Path("dev.id").write_text("ch_0001\n")
    assert "no labelled conversation" in convert("ontonotes", "--ids", "dev.id")


def test_a_second_mark_in_one_place_is_left_out_with_a_warning(convert, caplog):
    text = convert("zhidao", change=lambda text: text.replace("怎么 装 *pro*", "*pro* 装"))
    assert text.startswith("<我>装\n")
    assert "a.csv:2: left out <它>" in caplog.text


@pytest.mark.parametrize(
    ("layout", "old", "new", "message"),
    [
        ("zhidao", "[11]", "[12]", "a.csv:6: unknown label id 12"),
        ("zhidao", "[11]", "[]", "a.csv:6: 1 dropped pronouns, but 0 labels"),
        ("zhidao", "[11]", "[[1]]", "a.csv:6: expected a JSON list"),
        ("zhidao", ',"[1, 3]"', "", "a.csv:2: expected 3 columns"),
        ("zhidao", "1253", "x", "a.csv:5: expected a document's number"),
        ("sms", "x_part", "who", "expected the columns"),
        ("sms", "585,,[4]", "585,,[9]", "a.csv:4: unknown word id 9"),
        ("sms", "[16]", "[]", "a.csv:5: utt_index, label_g and x_part differ"),
        ("ontonotes", "(PU -RRB-))", "", "parse:5: the tree is never closed"),
        ("ontonotes", "\n\n", ")\n\n", "parse:3: expected a tree"),
    ],
)
def test_faults_are_named_with_their_place(convert, layout, old, new, message):
    assert message in convert(layout, change=lambda text: text.replace(old, new))
    assert not Path("out.spacy").exists()


@needs_shared
def test_the_real_mzprt_files(tmp_path):
    folder, output = SHARED / "data/mzprt/1_testset_mzprt/raw", tmp_path / "dev.spacy"
    assert (
        main(["convert", str(folder), "--from", "mzprt", "--split", "dev", "-o", str(output)]) == 0
    )
    marks = sum(len(line.marks) for each in read_labelled(output) for line in each.utterances)
    assert marks == pytest.approx(1466, abs=5)


@needs_shared
def test_the_research_recipe_converts_the_real_files(tmp_path):
    assert script("data.mzprt", SHARED / "data", tmp_path) == 0
    assert (
        len(read_labelled(tmp_path / "train.spacy"))
        > len(read_labelled(tmp_path / "dev.spacy"))
        > 0
    )
