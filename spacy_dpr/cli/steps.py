"""The steps of project.yml, as `python -m spacy_dpr.cli.steps`. They are not a public interface."""

from . import crosslingual_steps, data_steps, paper_steps, report_steps, training_steps
from .common import run

if __name__ == "__main__":
    modules = (data_steps, training_steps, report_steps, paper_steps, crosslingual_steps)
    groups = [module.add_to for module in modules]
    raise SystemExit(run("spacy-dpr project", __doc__, groups, None))
