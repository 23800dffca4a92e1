"""Sample data and small helpers for the tests."""

import importlib
import subprocess
import sys
from pathlib import Path

import pytest
import spacy
from spacy.training import Example
from thinc.api import Adam

from spacy_dpr.formats import marked
from spacy_dpr.pipeline.gold import to_gold_doc

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared"
needs_shared = pytest.mark.skipif(
    not (SHARED / "data").is_dir(), reason="needs a local copy of the public corpora"
)

# The last two conversations differ in their speakers alone.
MARKED = """\
[doc]
A\t<你>到哪儿了？
B\t<我>刚下地铁，<我>马上到
A\t<previous_utterance>好，我在门口等<你>
[doc]
<pleonastic>下雨了 <我的>伞忘带了
谢谢<你> 再见
[doc]
A\t票买好了
A\t<我>明天出发
[doc]
A\t票买好了
B\t<你>明天出发
"""

CHAT = (
    "A\t周末有空吗？想约你去爬山\nB\t去不了，前天把脚崴了\nA\t去医院看了吗？\n"
    "B\t看了，医生说得休息两周\nA\t那就别乱跑了\nB\t嗯，到楼下了给我打电话"
)

# What the stand-in for the shipped weights learns: lines as the tests of plumbing give them.
STAND_IN = """\
A\t<你>周末有空吗？<我>想约你去爬山
B\t<我>去不了，前天<我>把脚崴了
A\t<你>去医院看了吗？
B\t<我>看了，医生说<我>得休息两周
A\t那<你>就别乱跑了
B\t嗯，<你>到楼下了给我打电话
[doc]
A\t<你>到哪儿了？
B\t<我>刚下地铁
[doc]
A\t<你>到哪儿了？
[doc]
<你>到哪儿了？
[doc]
A\t<你>吃饭了吗
B\t<你>吃饭了吗
C\t<你>吃饭了吗
[doc]
嗯
哈哈
"""

FAST = {"@architectures": "spacy_dpr.FastEncoder.v1", "width": 32, "depth": 1, "hidden": 32}
TINY = FAST | {"pairs": 211, "mixed_precision": False}


def new_pipeline(encoder, segmenter="char", **model):
    spacy.util.fix_random_seed(0)
    nlp = spacy.blank("zh", config={"nlp": {"tokenizer": {"segmenter": segmenter}}})
    nlp.add_pipe("dropped_pronouns", config={"model": model_config(encoder, **model)})
    return nlp


def model_config(encoder, **model):
    return {
        "@architectures": "spacy_dpr.TransformerGCRF.v1",
        "encoder": encoder,
        "hidden": 32,
        **model,
    }


def marked_examples(nlp, text=MARKED):
    docs = [to_gold_doc(nlp.vocab, each) for each in marked.parse(text, "sample")]
    return [Example(nlp.make_doc(doc.text), doc) for doc in docs]


def fit(nlp, examples, steps=120, rate=0.01):
    nlp.initialize(lambda: examples)
    optimizer = Adam(rate, use_averages=False)
    return [nlp.update(examples, sgd=optimizer)[nlp.pipe_names[-1]] for _ in range(steps)]


def found(doc):
    return [(record.offset, record.label) for record in doc._.dropped_pronouns]


def by_utterance(doc):
    return [(record.utterance, record.label) for record in doc._.dropped_pronouns]


def scores(doc):
    return [record.score for record in doc._.dropped_pronouns]


def python(*args, executable=sys.executable, timeout=300, **kwargs):
    """Run Python in a new process, and return its output if it succeeds."""
    command = [str(executable), *map(str, args)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=timeout, **kwargs)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def script(name, *arguments):
    """Run one of scripts/ in this process, and return its exit status."""
    return importlib.import_module(f"scripts.{name}").main(list(map(str, arguments)))


def shipped_output(text):
    """Return what the real shipped weights make of a text, whatever that is."""
    nlp = spacy.blank("zh")
    nlp.add_pipe("dropped_pronouns").from_disk(ROOT / "spacy_dpr/weights/fast")
    return nlp(text)._.restored_text


FOLLOW_UPS = """\
[doc partial]
user\t故宫几点开门？
assistant\t八点半，天坛是六点。
user\t<它的=故宫>门票多少钱？
assistant\t六十元。
user\t<=>好的，谢谢
[doc partial]
user\t《喜宴》的导演是谁？
assistant\t是李安。
user\t<=李安>他还拍过什么？<=喜宴>它的评分高吗，<=喜宴>它长吗
[doc partial]
user\t推荐一个数据库
assistant\t别用MySQL，用Redis吧
user\t怎么安装<它=Redis>
assistant\t用包管理器
user\t<=>其他人都用什么？
"""
POINTER = {
    "@architectures": "spacy_dpr.ReferentPointer.v1",
    "encoder": TINY | {"window": 248, "before": 64, "after": 0},
    "hidden": 32,
}
