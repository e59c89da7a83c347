"""A saved figure as part of the page, where its marks can be highlighted and its text found."""

import html
import math
import re

from markupsafe import Markup

from errshape.report.highlight import Highlight

SMALLEST_PIXELS = 9
_PREAMBLE = re.compile(r"<metadata>.*?</metadata>|<style.*?</style>", re.DOTALL)
_TAG = re.compile(r"\s*<(\w+) ([^>]*)>(?:([^<]*)(?=</text>))?")
_ID = re.compile(r'(\bid="|href="#|url\(#)')
_COLOUR = re.compile(r"#[0-9a-f]{6}\b")
_FONT_SIZE = re.compile(r'<text style="[^"]*?([\d.]+)px')


def inlined(svg: str, prefix: str, highlight: Highlight, row_names: tuple[float, float]) -> Markup:
    """The SVG with ids of its own, and with ``data-s`` on each mark and name of a system.

    ``row_names`` are the shares of its width and height that stay in view when it is swiped.
    """
    place = {name: index for index, name in enumerate(highlight.looks)}

    def rewritten(match: re.Match[str]) -> str:
        tag, attributes, text = match[1], match[2], match[3] or ""
        if tag == "g" and attributes.startswith("id="):
            return "<g>"
        owner = None
        if tag == "text":
            owner = highlight.named(html.unescape(text))
        elif not attributes.startswith("id="):
            owners = map(highlight.colours.get, _COLOUR.findall(attributes))
            owner = next(filter(None, owners), None)
        whose = "" if owner is None else f'data-s="{place[owner]}" '
        # Only a line may be drawn heavier: a heavier outline would close a hollow marker.
        whose += 'class="curve" ' * bool(whose and tag == "path" and "fill: none" in attributes)
        attributes = _ID.sub(rf"\1{prefix}", attributes).replace("xlink:href", "href")
        return f"<{tag} {whose}{attributes}>{text}"

    body = _TAG.sub(rewritten, _PREAMBLE.sub("", svg[svg.index("<svg") :]))
    start = '<svg stroke-linejoin="round" data-names="{:.3f} {:.3f}" '.format(*row_names)
    body = body.replace("<svg ", start, 1)
    return Markup(re.sub(r"\s+</g>", "</g>", body))


def least_width(svg: str, inches: float) -> int:
    """The pixels across at which a figure's smallest text can still be read."""
    points = min(map(float, _FONT_SIZE.findall(svg)), default=SMALLEST_PIXELS)
    return math.ceil(72 * inches * SMALLEST_PIXELS / points)
