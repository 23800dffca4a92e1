"""Heat maps with Chinese labels. Needs the `plot` extra."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..errors import InputError, MissingDependencyError, require_extra
from ..formats.atomic import atomic_path

_CELL_INCHES = 0.36


class HeatMap(NamedTuple):
    title: str
    values: np.ndarray
    rows: Sequence[str]
    columns: Sequence[str]
    row_title: str
    column_title: str
    #: Whole numbers are written in their cells and shaded by their square root.
    counts: bool = False


def chinese_font(path: Path | None = None) -> Path:
    """Return `path`, or else an installed font, if it has simplified Chinese."""
    require_extra("plot", "matplotlib")
    from matplotlib import font_manager

    # The files are searched, as matplotlib's cached list misses fonts installed after it was made.
    for candidate in [path] if path else map(Path, sorted(font_manager.findSystemFonts())):
        try:
            if (
                font_manager.get_font(candidate).get_char_index(ord("们"))
                and "LastResort" not in candidate.name
            ):
                return candidate
        except (OSError, RuntimeError):
            continue
    if path:
        raise InputError(f"{path}: not a font with simplified Chinese")
    raise MissingDependencyError(
        "no installed font has Chinese: install one, such as Noto Sans CJK, or name one with --font"
    )


def save_heatmap(heat_map: HeatMap, output: Path, font: Path) -> None:
    from matplotlib import colors, font_manager, rc_context
    from matplotlib.figure import Figure

    if output.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"{output}: expected a name that ends in .png, .svg or .pdf")
    font_manager.fontManager.addfont(font)
    family = [font_manager.FontProperties(fname=font).get_name(), "DejaVu Sans"]
    values = heat_map.values
    with rc_context({"font.family": family, "text.parse_math": False, "axes.unicode_minus": False}):
        height, width = _CELL_INCHES * np.array(values.shape)
        figure = Figure(figsize=(max(width, 2), max(height, 1)))
        axes = figure.add_axes((0, 0, 1, 1), title=heat_map.title)
        if values.min() < 0:
            image = axes.imshow(values, "RdBu", colors.CenteredNorm(), aspect="auto")
        else:
            scale = colors.PowerNorm(0.5 if heat_map.counts else 1, vmin=0)
            image = axes.imshow(values, "Blues", scale, aspect="auto")
        axes.set(xlabel=heat_map.column_title, ylabel=heat_map.row_title)
        axes.set_yticks(range(len(heat_map.rows)), heat_map.rows)
        axes.set_xticks(range(len(heat_map.columns)), heat_map.columns)
        for label in axes.get_xticklabels():
            label.set_rotation(90 if len(label.get_text()) > 2 else 0)
        if heat_map.counts:
            for row, column in np.argwhere(values):
                colour = "white" if values[row, column] > values.max() / 3 else "black"
                axes.text(
                    column, row, values[row, column], ha="center", va="center", color=colour, size=8
                )
        else:
            inch = 1 / figure.get_figwidth()
            figure.colorbar(image, figure.add_axes((1 + 0.15 * inch, 0, 0.15 * inch, 1)))
        with atomic_path(output) as temporary:
            figure.savefig(
                temporary, format=output.suffix[1:].lower(), dpi=100, bbox_inches="tight"
            )
