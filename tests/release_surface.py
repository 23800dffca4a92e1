"""Lists the public surface as one fact a line, so that a release's list can be checked later."""

import argparse
import importlib
import inspect
from unittest.mock import patch

import spacy
import srsly
from spacy.tokens import Doc, Token
from spacy.util import load_config, registry

from spacy_dpr.cli import main

NAMES = {
    "spacy_dpr": "DroppedPronoun InputError LiveChat LiveChat.add LiveMessage "
    "LiveMessage.restored_text Restoration Restoration.text Restoration.spans "
    "Restoration.to_restored Restoration.to_original make_doc render",
    "spacy_dpr.graph": "OPEN SKIPPED",
    "spacy_dpr.nn.forest": "Forest.build",
    "spacy_dpr.nn.gcrf": "GCRF GCRF.log_likelihood GCRF.log_marginals GCRF.best_path",
    "spacy_dpr.distributed": "annotate_dataset",
    "spacy_dpr.crosslingual": "make_input read_task write_task Document Sentence",
}
REGISTRIES = ("architectures", "scorers", "readers", "callbacks")


def _parameters(name, function):
    for position, parameter in enumerate(inspect.signature(function).parameters.values()):
        where = "keyword" if parameter.kind is parameter.KEYWORD_ONLY else position
        default = "" if parameter.default is parameter.empty else f"={parameter.default!r}"
        yield f"argument {name} {where} {parameter.name}{default}"


def _python_names():
    for module, names in NAMES.items():
        for name in names.split():
            value = importlib.import_module(module)
            for part in name.split("."):
                value = getattr(value, part)
            yield f"name {module}.{name}" + (f"={value}" if isinstance(value, int) else "")
            if callable(value) and name != "InputError":
                yield from _parameters(f"{module}.{name}", value)


def _spacy_names():
    nlp = spacy.blank("zh")
    for kind in REGISTRIES:
        for name, function in getattr(registry, kind).get_all().items():
            if name.startswith("spacy_dpr."):
                yield f"registry {kind} {name}"
                yield from _parameters(name, function)
    for factory in ("dropped_pronouns", "pronoun_translation"):
        meta, pipe = nlp.get_factory_meta(factory), nlp.add_pipe(factory)
        yield from (f"setting {factory} {key}={it}" for key, it in meta.default_config.items())
        yield from (f"score {key}" for key in {*meta.default_score_weights, *pipe.score([])})
        for name in inspect.signature(pipe.initialize).parameters:
            yield f"initialize {factory} {name}"
        for assigned in meta.assigns:
            owner, name = assigned.split("._.")
            if {"doc": Doc, "token": Token}[owner].has_extension(name):
                yield f"extension {assigned}"


def _flags(command, parser):
    yield f"command {command}"
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for name, subparser in action.choices.items():
                yield from _flags(f"{command} {name}", subparser)
            continue
        for flag in action.option_strings or [action.metavar or action.dest]:
            yield f"flag {command} {flag}"
            yield from (f"choice {command} {flag} {choice}" for choice in action.choices or ())


def _commands():
    with patch.object(argparse.ArgumentParser, "parse_args", autospec=True) as parse:
        parse.return_value = argparse.Namespace(function=lambda: None)
        main([])
    return _flags("spacy-dpr", parse.call_args.args[0])


def _project(root):
    project = srsly.read_yaml(root / "project.yml")
    yield from (f"project command {command['name']}" for command in project["commands"])
    yield from (f"project workflow {name}" for name in project["workflows"])
    yield from (f"project variable {name}" for name in project["vars"])
    for path in (root / "configs").glob("*.cfg"):
        yield f"config {path.name} {load_config(path)['nlp']['pipeline'][-1]}"
    setup = (root / "setup.cfg").read_text("utf-8")
    extras = setup.partition("[options.extras_require]")[2].partition("\n[")[0]
    yield from (f"extra {line[:-2]}" for line in extras.splitlines() if line.endswith(" ="))


def surface(root):
    return {*_python_names(), *_spacy_names(), *_commands(), *_project(root)}
