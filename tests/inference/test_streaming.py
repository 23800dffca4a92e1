from itertools import count, islice

import spacy

from spacy_dpr import render
from spacy_dpr.formats.pieces import utterance_piece
from spacy_dpr.inference import streaming
from spacy_dpr.pipeline.extensions import set_marks
from spacy_dpr.text.conversation import Mark


def test_an_endless_conversation_is_read_a_bounded_way_ahead(stand_in, monkeypatch):
    monkeypatch.setattr(streaming, "PART", 100)
    read = count()
    pieces = (utterance_piece(f"到哪儿了？{number}", 0, 5, "A") for number in read)
    results = list(islice(streaming.annotate_files(stand_in, [pieces], labels={"你"}), 1, 201))
    assert [result.piece.raw for result in results] == [
        f"到哪儿了？{number}" for number in range(200)
    ]
    assert [(result.conversation, result.utterance) for result in results] == [
        (0, number) for number in range(200)
    ]
    assert next(read) < 400


def test_the_page_escapes_text_and_needs_nothing_else():
    doc = spacy.blank("zh")('<img src="x">\t走吧<script>&\n對')
    set_marks(doc, [Mark(14, "我们", 0.876), Mark(26, "event", 0.5)])
    page = render(doc)
    assert "&lt;img src=&quot;x&quot;&gt;</span>" in page
    assert "<mark>我們<sub>0.88</sub></mark>走吧&lt;script&gt;&amp;" in page
    assert '<mark class="abstract">event' in page
    assert not any(text in page for text in ("<script", "<img", "<link", "http", "url("))
    assert page._repr_html_() in page
    assert render([doc, doc]).count("<section>") == 2
