"""Helpers for the tests of file readers."""

from spacy_dpr.formats.detection import detect_format, read_pieces
from spacy_dpr.formats.pieces import ReadOptions
from spacy_dpr.formats.textfile import open_text


def read(tmp_path, name, data, encoding=None, **options):
    (tmp_path / name).write_bytes(data if isinstance(data, bytes) else data.encode())
    with open_text(tmp_path / name, encoding) as file:
        return list(read_pieces(file, detect_format(file), ReadOptions(**options)))


def summary(pieces):
    words = []
    for piece in pieces:
        if line := piece.utterance:
            words.append(f"{line.speaker}:" * bool(line.speaker) + line.text.strip())
        elif piece.separates and words[-1:] != ["|"]:
            words.append("|")
    return " ".join(words).strip("| ")


def restored(pieces):
    """Return the file with § where each utterance starts, and ¶ where it ends."""
    texts = []
    for piece in pieces:
        text = piece.utterance.text if piece.utterance else ""
        start, end = len(text) - len(text.lstrip()), len(text.rstrip())
        texts.append(piece.restore([(start, "§"), (end, "¶")]))
    return "".join(texts)


def check(tmp_path, name, source, **options):
    """Assert that a file's utterances are those between § and ¶, and return its pieces."""
    pieces = read(tmp_path, name, source.replace("§", "").replace("¶", ""), **options)
    assert restored(pieces) == source
    return pieces
