"""Annotating conversations on Ray Data. Needs the `ray` extra."""

from .dataset import annotate_dataset

__all__ = ["annotate_dataset"]
