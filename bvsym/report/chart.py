"""A chart as plain data.

`chart_renderer` writes it to a file, and a walkthrough's page draws it interactively.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

type Mark = Literal["line", "dashed", "dotted", "faint", "points", "band"]


@dataclass(frozen=True)
class Axis:
    """Without `limits` or `ticks`, they follow the data."""

    label: str
    limits: tuple[float, float] | None = None
    ticks: Sequence[float] = ()
    log: bool = False


@dataclass(frozen=True)
class Series:
    """An infinite `y` is marked as such at the top of the chart, and `nan` leaves a gap.

    `spread` is the half-width of a band, or of error bars. `tone` picks a colour, from 0 (ink) to 4, and for
    points a shape. Series that share a label share an entry of the legend, and an empty label has none.
    """

    label: str
    x: Sequence[float]
    y: Sequence[float]
    mark: Mark = "line"
    tone: int = 0
    spread: Sequence[float] = ()


@dataclass(frozen=True)
class Region:
    """Ranges of x that are hatched, under one entry of the legend. `tone` picks the colour and the hatch."""

    label: str
    ranges: Sequence[tuple[float, float]]
    tone: int = 0


@dataclass(frozen=True)
class Chart:
    """`note` is written across the chart, to say what cannot be drawn."""

    title: str
    x: Axis
    y: Axis
    series: Sequence[Series]
    note: str = ""
    regions: Sequence[Region] = ()
