"""The project and the package as a user meets them: in a copy, and installed elsewhere."""

import json
import re
import shlex
import shutil
import site
import subprocess
import venv
from pathlib import Path

import pytest
import spacy
from support import CHAT, MARKED, ROOT, python, shipped_output

from spacy_dpr.formats.labelled import read_labelled


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clone")
    ignored = shutil.ignore_patterns("__pycache__", "public")
    for name in ("spacy_dpr", "scripts", "configs", "assets"):
        shutil.copytree(ROOT / name, folder / name, ignore=ignored)
    for name in (
        "project.yml",
        "setup.cfg",
        "pyproject.toml",
        "README.md",
        "LICENSE",
        ".gitignore",
    ):
        shutil.copy(ROOT / name, folder)
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for command in (["init", "-q"], ["add", "."], [*identity, "commit", "-qm", "Copy"]):
        subprocess.run(["git", *command], cwd=folder, check=True)
    return folder


def project_run(clone, name, *overrides):
    return python("-m", "spacy", "project", "run", name, ".", *overrides, cwd=clone)


def install(target, package):
    """Install into a new environment that borrows the dependencies, but not our editable link."""
    venv.create(target, symlinks=True)
    executable = target / "bin/python"
    own = Path(
        python("-c", "import site; print(site.getsitepackages()[0])", executable=executable).strip()
    )
    (own / "dependencies.pth").write_text("\n".join(site.getsitepackages()))
    options = ["--no-deps", "--no-index", "--no-build-isolation", "--ignore-installed"]
    python("-m", "pip", "install", *options, *package, executable=executable, cwd=target)
    return executable


def test_train_needs_no_earlier_step(clone):
    project_run(clone, "train", "--vars.max_steps", 2, "--vars.gpu_id", -1)
    nlp = spacy.load(clone / "training/model-best")
    assert nlp.meta["performance"]["dpr_f"] > 0.3
    assert nlp(CHAT)._.restored_text != CHAT


def test_a_users_files_become_an_installable_pipeline(clone, tmp_path):
    (tmp_path / "my chats.txt").write_text(MARKED, encoding="utf-8")
    data = ["--vars.data", tmp_path / "my chats.txt", "--vars.dev", tmp_path / "my chats.txt"]
    project_run(clone, "all", *data, "--vars.config", "configs/fast.cfg", "--vars.max_steps", 40)
    assert json.loads((clone / "metrics/dev.json").read_bytes())["dpr_f"] > 0.5
    meta = json.loads(next(clone.glob("packages/*/meta.json")).read_bytes())
    assert any(requirement.startswith("spacy-dpr") for requirement in meta["requirements"])
    executable = install(tmp_path / "env", [*clone.glob("packages/*/dist/*.whl"), clone])
    script = (
        "import spacy; print(spacy.load('zh_dropped_pronouns')('A\\t到哪儿了？')._.restored_text)"
    )
    assert python("-c", script, executable=executable, cwd=tmp_path) == "A\t你到哪儿了？\n"


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_the_installed_package_annotates(clone, tmp_path, route):
    if route == "wheel":
        python("-m", "build", "--no-isolation", "--outdir", tmp_path, clone)
    packages = list(tmp_path.glob("*.whl")) or [f"git+{clone.as_uri()}"]
    executable = install(tmp_path / "env", packages)
    command = executable.with_name("spacy-dpr")
    restored = python("annotate", "-", executable=command, input=CHAT, cwd=tmp_path)
    assert restored == shipped_output(CHAT) != CHAT
    where = "import importlib.util as util; print(util.find_spec('spacy_dpr').origin)"
    package = Path(python("-c", where, executable=executable, cwd=tmp_path).strip()).parent
    assert package.is_relative_to(tmp_path)
    assert (package / "weights/accurate/model").is_file()


def test_the_documented_correction_loop(clone):
    section = (
        (ROOT / "docs/training.md").read_text("utf-8").split("## Correcting")[1].split("\n## ")[0]
    )
    draft, *rest = (shlex.split(line) for line in section.splitlines() if line.startswith("spacy"))

    def run(command):
        return python("-m", command[0].replace("-", "_"), *command[1:], cwd=clone)

    places = ["门口", "楼下", "车站", "学校"]
    chats = "[doc]\n".join(f"A\t到哪儿了？\nB\t写作<我>，在{place}\n" for place in places)
    (clone / "chats.txt").write_text(chats, encoding="utf-8")
    run(draft)
    edited = re.sub(r"\t(<[^>]+>)?到", "\t<她们>到", (clone / "marked.txt").read_text("utf-8"))
    (clone / "marked.txt").write_text(edited, encoding="utf-8")
    *_, report = map(run, rest)
    held_out = len(read_labelled(clone / "corpus/dev.spacy"))  # each has one 她们
    assert re.search(rf"她们 +{held_out} +100.0 +100.0", report)
    assert read_labelled(clone / "gold.spacy")[0].utterances[1].text == "写作<我>，在门口"
