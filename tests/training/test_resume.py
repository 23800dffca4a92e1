import pytest
import spacy
from spacy.cli.train import train as stock_train
from spacy.util import load_config, registry
from support import MARKED, ROOT, TINY, marked_examples

from spacy_dpr.formats import marked
from spacy_dpr.formats.labelled import write_labelled
from spacy_dpr.pipeline.dropped_pronouns import DroppedPronouns
from spacy_dpr.training.resume import _remaining, train_resumably

ENCODER = "components.dropped_pronouns.model.encoder"
SMALL = {f"{ENCODER}.{key}": value for key, value in TINY.items() if key != "@architectures"}


@pytest.fixture
def overrides(tmp_path):
    write_labelled(tmp_path / "gold.spacy", marked.parse(MARKED, "sample"))
    paths = {f"paths.{name}": str(tmp_path / "gold.spacy") for name in ("train", "dev")}
    return paths | {
        "training.batcher.size": 100,
        "training.max_steps": 2,
        "training.eval_frequency": 2,
    }


def test_speakers_reach_the_model_under_stock_spacy_train(overrides, tmp_path, capsys):
    overrides |= SMALL | {
        "training.max_steps": 200,
        "training.eval_frequency": 200,
        "training.dropout": 0.0,
    }
    overrides |= {
        f"corpora.train.{key}": 0.0 for key in ("no_speakers", "no_punctuation", "deletion")
    }
    overrides["training.optimizer.learn_rate.initial_rate"] = 0.02
    stock_train(ROOT / "configs/fast.cfg", tmp_path / "out", overrides=overrides)
    assert {"DPR_F", "DPR_WEIGHT...", "DPR_PLACE_F", "DPR_我_F"} <= set(
        capsys.readouterr().out.split()
    )
    nlp = spacy.load(tmp_path / "out/model-best")
    assert nlp.evaluate(marked_examples(nlp))["dpr_f"] == 1
    assert nlp.update(marked_examples(nlp), sgd=nlp.resume_training())["dropped_pronouns"] > 0


# The other components' configs need other data, and are trained with those components' tests.
CONFIGS = [
    it for it in ROOT.glob("configs/*.cfg") if "dropped_pronouns" in load_config(it)["components"]
]


@pytest.mark.parametrize("config", sorted(CONFIGS), ids=lambda path: path.stem)
def test_every_config_trains(config, overrides, tmp_path, request):
    components = load_config(config)["components"]
    if "transformer" in components:
        overrides["components.transformer.model.name"] = request.getfixturevalue("tiny_bert")
    elif config.stem == "accurate":
        overrides |= {
            f"{ENCODER}.name": request.getfixturevalue("tiny_bert"),
            f"{ENCODER}.layers": 2,
            f"{ENCODER}.naming_layers": 2,
        }
    train_resumably(config, tmp_path / "out", overrides=overrides)
    nlp = spacy.load(tmp_path / "out/model-last")
    assert 0 < nlp.meta["performance"]["dropped_pronouns_loss"] < float("inf")
    pipe = nlp.get_pipe("dropped_pronouns")
    assert {"我", "你", "我的"} <= set(pipe.labels)
    with pipe.using(threshold=0):
        assert nlp("刚下地铁")._.dropped_pronouns != []


def test_an_interrupted_run_goes_on_from_its_checkpoint(overrides, tmp_path, monkeypatch, capsys):
    overrides |= SMALL | {"training.max_steps": 30, "training.eval_frequency": 10}
    update, losses, steps = DroppedPronouns.update, [], []
    registry.callbacks("steps.v1", func=lambda: lambda nlp, info: steps.append(info["step"]))
    overrides["training.before_update"] = {"@callbacks": "steps.v1"}

    def interrupted(self, *args, **kwargs):
        losses.append(update(self, *args, **kwargs | {"losses": None})[self.name])
        if len(losses) == 25:
            raise KeyboardInterrupt
        kwargs["losses"][self.name] = losses[-1]

    monkeypatch.setattr(DroppedPronouns, "update", interrupted)
    arguments = (ROOT / "configs/fast.cfg", tmp_path / "out")
    with pytest.raises(KeyboardInterrupt):
        train_resumably(*arguments, overrides=overrides)
    train_resumably(*arguments, overrides=overrides)
    assert "Resuming after step 20" in capsys.readouterr().err
    assert len(losses) == len(steps) == 25 + 11
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == [
        "model-best",
        "model-last",
    ]


def test_any_schedule_goes_on_where_it_stopped():
    schedule = {"@schedules": "compounding.v1", "start": 1.0, "stop": 1e9, "compound": 2.0}
    optimizer = {"@optimizers": "Adam.v1", "learn_rate": schedule}
    settings = _remaining({"seed": 0, "max_steps": 30, "optimizer": optimizer}, 5)
    resumed = registry.resolve({"optimizer": settings["optimizer"]})["optimizer"]
    for _ in range(10):
        resumed.step_schedules()
    assert resumed.learn_rate == 2**15
