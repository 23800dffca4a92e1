import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import MARKED

from spacy_dpr import InputError
from spacy_dpr.formats import marked
from spacy_dpr.formats.atomic import atomic_path
from spacy_dpr.formats.labelled import read_labelled, write_labelled
from spacy_dpr.text.conversation import Mark, Utterance


def test_reads_speakers_and_marks():
    (conversation,) = marked.parse(
        "小明\t<我們>走吧，谢谢<你>\n1<2 \\<我>\n<你>来\t\n走\t", "sample"
    )
    assert conversation.utterances == (
        Utterance("走吧，谢谢", "小明", (Mark(0, "我们"), Mark(5, "你"))),
        Utterance("1<2 <我>"),
        Utterance("来", None, (Mark(0, "你"),)),
        Utterance("走"),
    )


@given(
    st.lists(st.sampled_from(["<", ">", "\\", "我", "<我>", "a"]), min_size=1).map("".join),
    st.data(),
)
def test_any_text_and_marks_survive_the_round_trip(text, data):
    offsets = data.draw(st.sets(st.integers(0, len(text))))
    marks = tuple(Mark(offset, "你") for offset in sorted(offsets))
    assert marked.parse_text(marked.format_text(text, marks)) == (text, marks)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("<拟>走", "unknown label <拟>"),
        ("<我><你>走", "two marks"),
        ("A\t<我>", "the mark <我> touches no word"),
        ("<我>走\t了", "a mark stands before the tab"),
    ],
)
def test_errors_name_the_line(line, cause):
    with pytest.raises(InputError, match=f"sample:3: {cause}"):
        list(marked.parse(f"[doc]\n好\n{line}", "sample"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r", " \n\n"])
def test_files_as_people_save_them(tmp_path, encoding, line_end):
    (tmp_path / "saved.txt").write_bytes(MARKED.replace("\n", line_end).encode(encoding))
    assert read_labelled(tmp_path / "saved.txt") == list(marked.parse(MARKED, "clean"))


@pytest.mark.parametrize("name", ["gold.spacy", "gold.txt"])
def test_written_files_read_back(tmp_path, name):
    conversations = list(marked.parse(MARKED + "[doc partial]\n\t<?>甲\t乙", "sample"))
    write_labelled(tmp_path / name, conversations)
    assert read_labelled(tmp_path) == conversations


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.spacy", b"junk", "not a DocBin"),
        ("a.txt", b"\x00\x01", "binary"),
        ("a.txt", None, "No such file"),
    ],
)
def test_unreadable_files_are_named(tmp_path, name, content, cause):
    if content:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        read_labelled(tmp_path / name)


def test_an_interrupted_write_leaves_the_old_file(tmp_path):
    (tmp_path / "out").write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic_path(tmp_path / "out") as temporary:
        temporary.write_text("half")
        raise KeyboardInterrupt
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"out": "old"}
