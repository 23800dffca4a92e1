"""Loading pretrained models from the Hugging Face hub."""

from collections.abc import Iterator
from contextlib import contextmanager

from ..errors import MissingDependencyError


@contextmanager
def hub_errors(name: str, alternative: str = "") -> Iterator[None]:
    """Hide the report that pretraining heads go unused, and say what to do if loading fails."""
    from transformers.utils import logging

    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    try:
        yield
    except (OSError, ValueError) as error:
        raise MissingDependencyError(
            f"cannot load the base model {name!r}. Connect to huggingface.co once, or run "
            f"`hf download {name}` elsewhere and point HF_HOME at a copy of that cache. "
            f"{alternative}".strip()
        ) from error
    finally:
        logging.set_verbosity(verbosity)
