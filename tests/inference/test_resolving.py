"""Referents on every route."""

import json
import random

import pytest
import spacy
from support import FOLLOW_UPS, POINTER, ROOT, SHARED, needs_shared

from scripts.referents.public import public_referents
from spacy_dpr import LiveChat, make_doc, render, restore_messages
from spacy_dpr.cli import main, steps
from spacy_dpr.inference import streaming
from spacy_dpr.pipeline.gold import read_gold, to_conversation
from spacy_dpr.training.follow_ups import make_reader

pytestmark = pytest.mark.usefixtures("stand_in")

FILM = [("user", "《喜宴》的导演是谁？"), ("assistant", "是李安。"), ("user", "他还拍过什么？")]
TICKETS = [
    ("user", "故宫几点开门？"),
    ("assistant", "八点半，天坛是六点。"),
    ("user", "门票多少钱？"),
]


def annotate(tmp_path, name, text, *options):
    (tmp_path / name).write_text(text, encoding="utf-8")
    arguments = [tmp_path / name, "-o", tmp_path / "out", "--threshold", 1, *options]
    assert main(["annotate", *map(str, arguments)]) == 0
    return (tmp_path / "out").read_text("utf-8")


def lines(messages):
    return "".join(f"{role}\t{text}\n" for role, text in messages)


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("a.txt", lines),
        ("a.json", lambda said: json.dumps([{"role": who, "content": it} for who, it in said])),
        ("a.csv", lambda said: "speaker,text\n" + "".join(f'{who},"{it}"\n' for who, it in said)),
    ],
)
def test_a_file_gets_the_name_in_place_of_the_pronoun(tmp_path, name, write):
    resolved = [*FILM[:2], ("user", "李安还拍过什么？")]
    assert annotate(tmp_path, name, write(FILM), "--resolve") == write(resolved)
    assert annotate(tmp_path, name, write(FILM)) == write(FILM)


def test_records_marks_and_the_page(tmp_path):
    def output(form):
        return annotate(tmp_path, "a.txt", lines(TICKETS), "--resolve", "--to", form)

    record = json.loads(output("jsonl").splitlines()[-1])
    assert record["resolved_text"] == "故宫的门票多少钱？"
    assert [(it["offset"], it["length"], it["referent"]) for it in record["referents"]] == [
        (0, 0, "故宫")
    ]
    assert output("marked").endswith("<它的=故宫>门票多少钱？\n")
    assert '<mark class="referent">故宫的<sub>' in output("html")


def test_a_referent_is_found_in_an_earlier_part_of_a_long_file(tmp_path, monkeypatch):
    monkeypatch.setattr(streaming, "PART", 1)
    monkeypatch.setattr(streaming, "_CONTEXT", 0)
    assert annotate(tmp_path, "a.txt", lines(TICKETS), "--resolve").endswith("故宫的门票多少钱？\n")


@pytest.mark.parametrize(("messages", "last"), [(FILM, "李安还"), (TICKETS, "故宫的门票")])
def test_messages_and_live_chat(resolving, messages, last):
    assert last in restore_messages(resolving, messages)[-1][1]
    assert 'class="referent"' in render(resolving(make_doc(resolving, messages)))
    saved = LiveChat(resolving).to_bytes()
    for message in messages:
        chat = LiveChat(resolving).from_bytes(saved)
        result, saved = chat.add(message), chat.to_bytes()
    assert last in result.resolved_text
    assert [(it.offset, it.utterance) for it in result.referents] == [(0, 2)]


def test_varied_examples_keep_their_referents(tmp_path):
    (path := tmp_path / "a.txt").write_text(FOLLOW_UPS * 60, encoding="utf-8")
    random.seed(0)
    examples = list(make_reader(str(path))(spacy.blank("zh")))
    assert len({example.text for example in examples}) > 20
    for doc in (example.reference for example in examples):
        said = to_conversation(doc, read_gold(doc)).utterances
        assert any(line.referents for line in said)
        for line in said:
            for offset, length, label, name, _ in line.referents or ():
                assert line.text[offset : offset + length] == (label if length else "")
                assert name in doc.text


def test_the_workflows_steps(tmp_path):
    (data := tmp_path / "a.txt").write_text(FOLLOW_UPS, encoding="utf-8")
    model = "components.pronoun_referents.model"
    settings = [
        f"--set={model}.hidden={POINTER['hidden']}",
        "--set=training.max_steps=2",
        "--set=initialize.components.pronoun_referents.source=referents",
    ]
    for command in (
        ["split-referents", data, tmp_path],
        ["train", ROOT / "configs/referents.cfg", tmp_path, tmp_path, *settings],
        ["tune-referents", tmp_path / "model-best", tmp_path / "dev.spacy", "--min-precision=0.9"],
    ):
        assert steps.main(list(map(str, command))) == 0
    assert spacy.load(tmp_path / "model-best")(lines(TICKETS))._.pronoun_referents


@needs_shared
def test_public_referents_are_earlier_text():
    conversations = list(public_referents(SHARED / "data"))
    assert len(conversations) > 500
    for talk in conversations:
        for number, line in enumerate(talk.utterances):
            earlier = "".join(it.text for it in talk.utterances[:number])
            assert all(referent.name in earlier for referent in line.referents or ())
