"""The steps of project.yml, as `python -m spacy_dpr.cli.steps`. They are not a public interface."""

from . import data_steps, paper_steps, report_steps, training_steps
from .common import run

if __name__ == "__main__":
    groups = [data_steps.add_to, training_steps.add_to, report_steps.add_to, paper_steps.add_to]
    raise SystemExit(run("spacy-dpr project", __doc__, groups, None))
