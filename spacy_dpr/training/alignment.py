"""Word alignment with eflomal."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from ..errors import require_extra

#: Pairs of a source token's index and a target token's index.
Links = set[tuple[int, int]]


def align_both_ways(source: Sequence[str], target: Sequence[str]) -> list[tuple[Links, Links]]:
    """Return each direction's links for sentences of tokens that spaces separate.

    eflomal samples and takes no seed, so two runs differ a little.
    """
    require_extra("align", "eflomal")
    from eflomal import Aligner

    with TemporaryDirectory() as folder:
        paths = [Path(folder) / name for name in ("forward", "reverse")]
        Aligner().align(
            source, target, links_filename_fwd=str(paths[0]), links_filename_rev=str(paths[1])
        )
        forward, reverse = (map(_parse_links, path.read_text().splitlines()) for path in paths)
        return list(zip(forward, reverse, strict=True))


def _parse_links(line: str) -> Links:
    return {(int(left), int(right)) for left, right in (link.split("-") for link in line.split())}
