"""SVG elements. Whatever is written goes in as text, never as markup."""

import re
from html import unescape
from unicodedata import east_asian_width
from xml.etree.ElementTree import Element, SubElement, tostring

INK, MUTED, GRID = "#1b2430", "#566173", "#dfe3e9"
FONT_SIZE = 12
_LONGEST_LABEL = 70
_NOT_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")
# Outlines of radius 1. A symbol that is not here is a circle.
_SYMBOLS: dict[str, list[tuple[float, float]]] = {
    "square": [(-0.9, -0.9), (0.9, -0.9), (0.9, 0.9), (-0.9, 0.9)],
    "diamond": [(0, -1.3), (1.3, 0), (0, 1.3), (-1.3, 0)],
    "triangle-up": [(0, -1.2), (1.2, 0.9), (-1.2, 0.9)],
    "star": [(0, -1.4), (0.8, 1.1), (-1.3, -0.4), (1.3, -0.4), (-0.8, 1.1)],
}
_STROKES: dict[str, list[tuple[float, ...]]] = {
    "x": [(-1, -1, 1, 1), (-1, 1, 1, -1)],
    "cross": [(-1.2, 0, 1.2, 0), (0, -1.2, 0, 1.2)],
}
_HATCHES = {"/": "M0 6L6 0", ".": "M2.4 3h1.2", "x": "M0 6L6 0M0 0L6 6", "-": "M0 3h6", "|": "M3 0v6"}


def plain(label: str) -> str:
    """A figure's labels are escaped for Plotly. A long one loses its middle, since names often differ at the end."""
    words, half = _NOT_XML.sub(" ", unescape(label)), _LONGEST_LABEL // 2
    return words if len(words) <= _LONGEST_LABEL else f"{words[:half]}\N{HORIZONTAL ELLIPSIS}{words[1 - half :]}"


def width_of(words: str) -> float:
    """A generous guess, since the reader's machine picks the font."""
    ems = (1 if east_asian_width(sign) in "WF" or sign in "MW@" else 0.72 if sign.isupper() else 0.56 for sign in words)
    return FONT_SIZE * sum(ems)


class Canvas:
    def __init__(self, title: str) -> None:
        self._root = Element("svg", xmlns="http://www.w3.org/2000/svg", role="img")
        self._root.attrib |= {"font-family": "Helvetica, Arial, sans-serif", "font-size": str(FONT_SIZE)}
        SubElement(self._root, "title").text = _NOT_XML.sub(" ", title)
        self.add("rect", width="100%", height="100%", fill="#fff")
        self._hatches: dict[tuple[str, str], str] = {}

    def add(self, tag: str, parent: Element | None = None, /, **attributes: object) -> Element:
        values = {
            name.replace("_", "-"): f"{value:z.2f}" if isinstance(value, float) else str(value)
            for name, value in attributes.items()
        }
        return SubElement(self._root if parent is None else parent, tag, values)

    def line(self, x1: float, y1: float, x2: float, y2: float, colour: str, width: float = 1, **more: object) -> None:
        self.add("line", x1=x1, y1=y1, x2=x2, y2=y2, stroke=colour, stroke_width=width, **more)

    def text(self, x: float, y: float, words: str, anchor: str = "middle", angle: int = 0, **more: object) -> None:
        """`y` is the middle of the line."""
        turned = {"transform": f"rotate({angle} {x:.2f} {y:.2f})"} if angle else {}
        style: dict[str, object] = {"fill": INK, **turned, **more}
        self.add("text", x=x, y=y + 4, text_anchor=anchor, **style).text = words

    def marker(self, x: float, y: float, symbol: str, size: float, colour: str, opacity: float = 1) -> None:
        radius = size / 2
        if symbol in _STROKES:
            for x1, y1, x2, y2 in _STROKES[symbol]:
                self.line(x + x1 * radius, y + y1 * radius, x + x2 * radius, y + y2 * radius, colour, 2.5)
        elif symbol in _SYMBOLS:
            points = " ".join(f"{x + across * radius:.2f},{y + down * radius:.2f}" for across, down in _SYMBOLS[symbol])
            self.add("polygon", points=points, fill=colour)
        else:
            self.add("circle", cx=x, cy=y, r=radius, fill=colour, fill_opacity=opacity)

    def hatched(self, colour: str, shape: str) -> str:
        """A fill."""
        if shape not in _HATCHES:
            return colour
        if (colour, shape) not in self._hatches:
            name = self._hatches[colour, shape] = f"hatch-{len(self._hatches)}"
            pattern = self.add("pattern", id=name, width=6, height=6, patternUnits="userSpaceOnUse")
            self.add("rect", pattern, width=6, height=6, fill=colour)
            self.add("path", pattern, d=_HATCHES[shape], stroke="#fff", stroke_width=1.2)
        return f"url(#{self._hatches[colour, shape]})"

    def finished(self, width: float, height: float) -> bytes:
        self._root.attrib |= {"width": f"{width:.0f}", "height": f"{height:.0f}"}
        self._root.set("viewBox", f"0 0 {width:.0f} {height:.0f}")
        return tostring(self._root, encoding="unicode").encode() + b"\n"
