"""Sample data and small helpers for the cross-lingual tests."""

import spacy
from spacy.training import Example
from thinc.api import Adam

from spacy_dpr.crosslingual import Document
from spacy_dpr.crosslingual.docs import to_doc
from spacy_dpr.crosslingual.pairs import PAIRS
from spacy_dpr.crosslingual.sentences import parse_sentence

NAME = "pronoun_translation"
EN_FR = PAIRS["en-fr"]

TASK = """\
\t\tWe bought a lamp .\tOn a acheté une lampe .\t0-0 1-2 2-3 3-4 4-5
elle\tElle\tIt is blue .\tREPLACE_0 est bleue .\t0-0 1-1 2-2 3-3
ils OTHER\tIls l'\tThey like it .\tREPLACE_0 REPLACE_2 aiment .\t0-0 1-2 2-1 3-3
ça\tÇa\tIt works .\tREPLACE_0 marche .\t0-0 1-1 2-2
OTHER\tNONE\tIt 's late\tREPLACE_0 Tard\t0-0 2-1
"""
TAGGED = """\
il\til|PRON\tIt rains .\tREPLACE_0 pleuvoir|VER .|.\t0-0 1-1 2-2
ce\tce|PRON\tIt is | .\tREPLACE_0 être|VER ||SYM .|.\t0-0 1-1 2-2 3-3
"""
GRU = {"@architectures": "spacy_dpr.TranslationGRU.v1", "width": 12, "hidden": 16, "min_count": 1}


def document(text=TASK, id_=None):
    rows = (line.split("\t") for line in text.splitlines())
    return Document(tuple(parse_sentence(*row[2:], *row[:2]) for row in rows), id_)


def new_pipeline(model=GRU, **config):
    spacy.util.fix_random_seed(0)
    nlp = spacy.blank("xx")
    nlp.add_pipe(NAME, config={"model": model, **config})
    return nlp


def examples_of(nlp, *texts):
    docs = [to_doc(nlp.vocab, document(text), EN_FR) for text in texts or (TASK, TAGGED)]
    return [Example(nlp.make_doc(doc.text), doc) for doc in docs]


def fit(nlp, examples, steps=60, rate=0.02):
    nlp.initialize(lambda: examples)
    optimizer = Adam(rate, use_averages=False)
    return [nlp.update(examples, sgd=optimizer)[NAME] for _ in range(steps)]


def save_tiny_masked_lm(folder):
    """Save a random two-layer BERT that knows the sample's words, and return its model config."""
    import transformers

    words = set((TASK + TAGGED).replace("'", " ' ").replace("|", " ").split())
    words |= {word.rstrip("'") for forms in EN_FR.forms.values() for word in forms}
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *sorted(words)]
    sizes = dict(hidden_size=32, num_hidden_layers=2, num_attention_heads=2, intermediate_size=32)
    config = transformers.BertConfig(
        vocab_size=len(pieces), initializer_range=0.2, max_position_embeddings=64, **sizes
    )
    spacy.util.fix_random_seed(0)
    transformers.BertForMaskedLM(config).save_pretrained(folder)
    vocab = {piece: index for index, piece in enumerate(pieces)}
    transformers.BertTokenizer(vocab=vocab, do_lower_case=False).save_pretrained(folder)
    return {
        "@architectures": "spacy_dpr.TranslationMaskedLM.v1",
        "name": str(folder),
        "layers": 2,
        "rank": 4,
        "mixed_precision": False,
    }
