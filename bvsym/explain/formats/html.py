"""Render a walkthrough as one self-contained HTML file that makes no network request."""

import base64
import hashlib
import math
from collections import Counter
from dataclasses import asdict
from io import BytesIO
from pathlib import Path
from typing import Any

from fontTools import subset
from fontTools.ttLib import TTFont
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from bvsym.explain.figures.figure import Figure
from bvsym.explain.formats.legend import VERDICT_MEANINGS
from bvsym.explain.formats.mathml import render_mathml
from bvsym.explain.model import Heading, Math, Span, Text, WalkthroughData, format_plain_text
from bvsym.explain.notes.collector import get_equation_anchor
from bvsym.report.chart import Series
from bvsym.report.output import GENERATOR_MARK

_TEMPLATE_DIRECTORY = Path(__file__).with_name("page")
_FONT_PATH = _TEMPLATE_DIRECTORY / "fonts" / "STIXTwoMath.woff"
_CONTENTS_DEPTH = 2
_MAX_INLINE_SIDE_LENGTH = 24  # characters of LaTeX up to which a first side shares the line of the first step

# Browsers substitute these code points for italic letters and radicals, so the text does not contain them.
_ITALICS = (*range(0x1D434, 0x1D468), 0x210E, *range(0x1D6E2, 0x1D71C), 0x221A)


def render_html(walkthrough: WalkthroughData) -> str:
    environment = Environment(
        loader=FileSystemLoader(_TEMPLATE_DIRECTORY),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "text": _render_text,
        "math": render_mathml,
        "kind": _get_type_name,
        "views": _serialize_views,
        "equation_anchor": get_equation_anchor,
    }
    environment.policies["json.dumps_kwargs"] = {
        "separators": (",", ":"),
        "allow_nan": False,
        "default": list,
    }
    environment.globals |= {
        "MAX_INLINE_SIDE_LENGTH": _MAX_INLINE_SIDE_LENGTH,
        "VERDICT_MEANINGS": VERDICT_MEANINGS,
        "GENERATOR_MARK": GENERATOR_MARK,
    }
    blocks = walkthrough.blocks
    body = environment.get_template("body.html").render(
        walkthrough=walkthrough, contents=_build_contents(walkthrough)
    )
    scripts = ["steps.js"]
    if any(isinstance(block, Figure) for block in blocks):
        scripts += ["chart.js", "sampling.js", "figures.js"]
    script = _concatenate_assets(scripts)
    style = _build_font_face(body) + _concatenate_assets(
        ["page.css", "steps.css", "figures.css", "print.css"]
    )
    return environment.get_template("page.html").render(
        title=format_plain_text(walkthrough.title),
        body=Markup(body),
        script=Markup(script),
        style=Markup(style),
        script_hash=_hash_content(script),
        style_hash=_hash_content(style),
    )


def _build_contents(walkthrough: WalkthroughData) -> list[tuple[int, Heading, int]]:
    """Return the block index, the heading and the number of mistakes of each entry of the contents."""
    headings = [
        (index, block) for index, block in enumerate(walkthrough.blocks) if isinstance(block, Heading)
    ]
    mistake_counts = Counter(
        max((index for index, _ in headings if index < mistake.block_index), default=None)
        for mistake in walkthrough.mistakes
    )
    return [
        (index, heading, mistake_counts[index])
        for index, heading in headings
        if heading.level <= _CONTENTS_DEPTH or mistake_counts[index]
    ]


def _render_span(span: Span) -> Markup:
    markup = escape(span.text)
    for style in sorted(span.styles):
        markup = Markup("<{0}>{1}</{0}>").format(style.value, markup)
    return Markup('<a href="{}">{}</a>').format(span.target, markup) if span.target else markup


def _render_text(parts: Text) -> Markup:
    """Render `parts`, keeping each formula on the same line as the punctuation after it."""
    pieces: list[Markup] = []
    for before, part in zip((None, *parts), parts, strict=False):
        if isinstance(part, Math):
            pieces.append(render_mathml(part.latex))
        elif isinstance(part, Span):
            pieces.append(_render_span(part))
        elif isinstance(before, Math) and part.startswith(tuple(",.;:)")):
            pieces.append(Markup('<span class="tied">{}{}</span>{}').format(pieces.pop(), part[0], part[1:]))
        else:
            pieces.append(escape(part))
    return Markup().join(pieces)


def _get_type_name(block: object) -> str:
    return type(block).__name__


def _concatenate_assets(names: list[str]) -> str:
    return "\n".join((_TEMPLATE_DIRECTORY / name).read_text(encoding="utf-8") for name in names)


def _hash_content(content: str) -> str:
    return base64.b64encode(hashlib.sha256(content.encode()).digest()).decode()


def _build_font_face(body: str) -> str:
    """Embed the glyphs of STIX Two Math that `body` uses. Brackets stretch only in a math font."""
    with TTFont(_FONT_PATH, recalcBBoxes=False, recalcTimestamp=False) as font:
        options = subset.Options(layout_features=["ssty", "dtls", "flac"], hinting=False, name_IDs=["*"])
        subsetter = subset.Subsetter(options)
        subsetter.populate(unicodes=[*map(ord, set(body)), *range(32, 127), *_ITALICS])
        subsetter.subset(font)
        font.flavor = "woff"
        file = BytesIO()
        font.save(file)
    data = base64.b64encode(file.getvalue()).decode()
    return f'@font-face {{ font-family: "Page Math"; src: url(data:font/woff;base64,{data}); }}\n'


def _serialize_views(figure: Figure) -> dict[str, Any]:
    """Serialize the views of `figure` for `figures.js`.

    Each distinct series is stored once and referenced by index.
    """
    indices: dict[str, int] = {}
    unique_series: list[dict[str, Any]] = []

    def intern_series(series: Series) -> int:
        if repr(series) not in indices:
            indices[repr(series)] = len(unique_series)
            columns = {
                name: list(map(_serialize_number, getattr(series, name))) for name in ("x", "y", "spread")
            }
            unique_series.append({**vars(series), **columns})
        return indices[repr(series)]

    views = [
        {
            **vars(view),
            "samplings": list(map(asdict, view.samplings)),
            "charts": [
                {
                    **vars(chart),
                    "x": vars(chart.x),
                    "y": vars(chart.y),
                    "series": [*map(intern_series, chart.series)],
                }
                for chart in view.charts
            ],
        }
        for view in figure.compute_all_views()
    ]
    return {"series": unique_series, "views": views}


def _serialize_number(value: float) -> float | str:
    return float(f"{value:.4g}") if math.isfinite(value) else "Infinity" if value > 0 else "NaN"
