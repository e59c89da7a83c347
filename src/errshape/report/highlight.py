"""Making some systems stand out. Any figure will do: a mark's colour says whose it is."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from matplotlib import collections
from matplotlib.artist import Artist
from matplotlib.colors import to_hex, to_rgba_array
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.text import Text

from errshape.report.labels import visible
from errshape.report.style import INK, Look

FADED = 0.6
"""The others' opacity. Their intervals must stay legible, since they are the comparison."""
MARKER_PEN = "#ffe9a8"


@dataclass(frozen=True, eq=False)
class Highlight:
    """The systems and groups that could stand out, and those that do."""

    looks: Mapping[str, Look]
    chosen: Collection[str] = ()

    def kin(self, name: str) -> list[str]:
        """What stands out with a name: a system's group, or a group's members."""
        group = self.looks[name].group
        return [
            each for each, look in self.looks.items() if each in (name, group) or look.group == name
        ]

    @cached_property
    def colours(self) -> dict[str, str]:
        """Whose each colour is. Black is the reference's, which never fades, and the axes' too."""
        return {look.colour: name for name, look in self.looks.items() if look.colour != INK}

    @cached_property
    def _labels(self) -> dict[str, str]:
        return {look.label: name for name, look in self.looks.items()}

    def named(self, text: str) -> str | None:
        """Whose name a text is, also where it was cut to fit."""
        if text in self._labels or "…" not in text:
            return self._labels.get(text)
        pattern = re.compile(".*".join(map(re.escape, text.split("…"))))
        fitting = [name for name in self.looks if pattern.fullmatch(visible(name))]
        return fitting[0] if len(fitting) == 1 else None

    def apply(self, drawn: Artist) -> None:
        """Mark the names of the chosen, and fade the others. Nothing moves."""
        standing = {each for name in self.chosen for each in self.kin(name)}
        names = [
            text
            for text in drawn.findobj(Text)
            if self.named(text.get_text().replace(r"\$", "$")) in standing
        ]
        for text in names:
            text.set_bbox({"facecolor": MARKER_PEN, "edgecolor": "none", "pad": 1})
        if not names:
            return
        faded = {colour for colour, name in self.colours.items() if name not in standing}
        for mark in drawn.findobj():
            if isinstance(mark, Line2D):
                if (colour := to_hex(mark.get_color())) in faded:
                    mark.set_alpha(FADED * (mark.get_alpha() or 1))
                elif colour in self.colours:
                    mark.set(zorder=mark.get_zorder() + 1, linewidth=1.5 * mark.get_linewidth())
            elif isinstance(mark, Patch | collections.Collection):
                _fade(mark, faded)


def _fade(mark: Patch | collections.Collection, faded: Collection[str]) -> None:
    """One collection may hold the marks of many systems."""
    parts = {"facecolor": mark.get_facecolor(), "edgecolor": mark.get_edgecolor()}
    for part, given in parts.items():
        colours = to_rgba_array(given).copy()
        if any(hit := [to_hex(each) in faded for each in colours]):
            colours[hit, 3] *= FADED
            mark.set(alpha=None, **{part: colours.reshape(np.shape(given))})
