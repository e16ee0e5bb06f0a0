"""Three kinds of chart, as SVG that stands alone or inside a page. Shape always repeats what colour says."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple
from xml.etree import ElementTree

WIDTH = 460
MOST_COLUMNS = 13
_INK, _FAINT, _GRID, _BAND = "#1c2430", "#566070", "#dfe3e8", "#dcebf5"
_CHARACTER = 6.8
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_SHAPES = {
    "circle": "m-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0",
    "square": "m-3.5-3.5h7v7h-7z",
    "diamond": "m0-5l5 5l-5 5l-5-5z",
    "up": "m0-5l4.5 8h-9z",
    "down": "m0 5l4.5-8h-9z",
}


class Style(NamedTuple):
    colour: str
    shape: str
    filled: bool = True


#: Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
STYLES = (
    Style("#0072b2", "circle"),
    Style("#d55e00", "diamond"),
    Style("#009e73", "square"),
    Style("#cc79a7", "up"),
    Style("#b87f00", "down"),
    Style("#3d9bd1", "square", filled=False),
    Style(_INK, "diamond", filled=False),
    Style(_FAINT, "circle", filled=False),
)


class Mark(NamedTuple):
    """An estimate of a series. With no value, only its interval is drawn."""

    series: str
    value: float | None
    low: float
    high: float


class Row(NamedTuple):
    """A line of an interval chart. `allowed` is shaded. With no marks and no text, it is a heading."""

    label: str
    marks: Sequence[Mark] = ()
    text: str = ""
    allowed: tuple[float, float] | None = None


class Cell(NamedTuple):
    """A rate, how far it is above its row's, and whether chance is unlikely to explain that."""

    value: float
    excess: float
    clear: bool


class _Canvas:
    def __init__(self) -> None:
        self.root = ElementTree.Element("svg", xmlns="http://www.w3.org/2000/svg", role="img", fill=_INK)
        self.root.attrib |= {"font-family": "Helvetica, Arial, sans-serif", "font-size": "12"}
        self.add("rect", width="100%", height="100%", fill="#fff")

    def add(self, tag: str, **attributes: object) -> ElementTree.Element:
        written = {k.replace("_", "-"): f"{v:.1f}" if isinstance(v, float) else str(v) for k, v in attributes.items()}
        return ElementTree.SubElement(self.root, tag, written)

    def text(self, x: float, y: float, text: str, room: float = WIDTH, **attributes: object) -> None:
        most = int(room / _CHARACTER)
        element = self.add("text", x=x, y=y + 4, **attributes)
        element.text = text if len(text) <= most else text[: most - 1] + "…"
        if len(text) > most:
            ElementTree.SubElement(element, "title").text = text

    def line(self, points: Sequence[tuple[float, float]], colour: str, width: float = 1) -> None:
        path = "M" + "L".join(f"{x:.1f} {y:.1f}" for x, y in points)
        self.add("path", d=path, stroke=colour, stroke_width=width, fill="none")

    def marker(self, x: float, y: float, style: Style) -> None:
        fill = style.colour if style.filled else "#fff"
        self.add("path", d=f"M{x:.1f} {y:.1f}{_SHAPES[style.shape]}", fill=fill, stroke=style.colour, stroke_width=1.5)

    def legend(self, styles: Mapping[str, Style], band: str) -> float:
        """Draw the key along the top, and return the height that it takes."""
        x, y = 4.0, 12.0
        entries: list[tuple[str, Style | None]] = [*styles.items(), *([(band, None)] if band else [])]
        for name, style in entries:
            width = 28 + _CHARACTER * min(len(name), 40)
            if x + width > WIDTH:
                x, y = 4.0, y + 18
            if style:
                self.marker(x + 6, y, style)
            else:
                self.add("rect", x=x, y=y - 6, width=12, height=12, fill=_BAND, stroke=_FAINT, stroke_width=0.5)
            self.text(x + 17, y, name, 41 * _CHARACTER)
            x += width
        return y + 16

    def svg(self, height: float, alt: str) -> str:
        size = {"width": str(WIDTH), "height": f"{height:.0f}", "viewBox": f"0 0 {WIDTH} {height:.0f}"}
        self.root.attrib |= size | {"aria-label": alt, "style": "max-width:100%;height:auto"}
        return _NOT_XML.sub("\N{REPLACEMENT CHARACTER}", ElementTree.tostring(self.root, encoding="unicode"))


def _axis(numbers: Sequence[float], start: float, end: float) -> tuple[list[float], Callable[[float], float]]:
    """Return round ticks that span the finite numbers, and the function that places a number between them."""
    finite = [number for number in numbers if math.isfinite(number)] or [0.0]
    low, high = min(finite), max(*finite, min(finite) + 0.5)
    power = 10 ** math.floor(math.log10((high - low) / 5))
    step = next(power * factor for factor in (1, 2, 5, 10) if (high - low) / (power * factor) <= 5)
    ticks = [step * count for count in range(math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9) + 1)]
    return ticks, lambda number: start + (end - start) * min(1, max(0, (number - ticks[0]) / (ticks[-1] - ticks[0])))


def interval_chart(
    rows: Sequence[Row], styles: Mapping[str, Style], *, axis: str, alt: str, origin: float = 0, most: float = math.inf
) -> str:
    """Draw one line a row. An interval that reaches past `most` ends in an arrow."""
    canvas, marks = _Canvas(), [mark for row in rows for mark in row.marks]
    shown = {name: style for name, style in styles.items() if any(mark.series == name for mark in marks)}
    top = y = canvas.legend(shown, "within the limit" if any(row.allowed for row in rows) else "")
    left = min(220, 18 + _CHARACTER * max(len(row.label) for row in rows))
    right = WIDTH - 18 - _CHARACTER * max(len(row.text) for row in rows if row.marks)
    ends = [number for mark in marks for number in (mark.low, mark.high)]
    ends += [end for row in rows for end in row.allowed or () if math.isfinite(end)]
    ticks, x = _axis([origin, *(min(end, most) for end in ends)], left, right)
    heights = [max(20, 9 * len(row.marks) + 9) for row in rows]
    for row, height in zip(rows, heights, strict=True):
        if row.allowed:
            start, end = map(x, row.allowed)
            canvas.add("rect", x=start, y=y, width=end - start, height=height, fill=_BAND)
            for limit in filter(math.isfinite, row.allowed):
                canvas.line([(x(limit), y), (x(limit), y + height)], _FAINT)
        y += height
    bottom, y = y, top
    for tick in ticks:
        canvas.line([(x(tick), top), (x(tick), bottom + 4)], _GRID)
        canvas.text(x(tick), bottom + 12, f"{tick:g}", text_anchor="middle", fill=_FAINT)
    canvas.text(WIDTH - 4, bottom + 30, axis, text_anchor="end", fill=_FAINT)
    for row, height in zip(rows, heights, strict=True):
        middle = y + height / 2
        if not row.marks and not row.text:
            canvas.text(4, middle, row.label, font_weight="bold")
        else:
            canvas.text(left - 10, middle, row.label, left - 12, text_anchor="end")
            canvas.text(WIDTH - 4, middle, row.text, text_anchor="end", fill=_INK if row.marks else _FAINT)
        if len(row.marks) > 1:
            canvas.line([(left, y), (right, y)], _GRID)
        for number, mark in enumerate(row.marks):
            level, style = middle + 9 * (number - (len(row.marks) - 1) / 2), styles[mark.series]
            canvas.line([(x(mark.low), level), (x(mark.high), level)], style.colour, 2)
            if mark.high > ticks[-1] + 1e-6:
                canvas.line([(right - 4, level - 4), (right + 1, level), (right - 4, level + 4)], style.colour, 2)
            if mark.value is not None:
                canvas.marker(x(mark.value), level, style)
        y += height
    return canvas.svg(bottom + 42, alt)


def line_chart(
    points: Sequence[tuple[int, Mark]],
    styles: Mapping[str, Style],
    *,
    limit: float | None,
    labels: tuple[str, str, str],
    alt: str,
) -> str:
    """Draw a line a series, from the mark at 0 if there is one. `labels` are those of the top, the bottom and x."""
    canvas = _Canvas()
    top = canvas.legend(styles, "" if limit is None else "within the limit") + 20
    left, right, bottom = 44, WIDTH - 12, top + 200
    ends = [number for _, mark in points for number in (mark.low, mark.high)]
    ticks, y = _axis([*ends, limit or 0, -(limit or 0)], bottom, top)
    steps = sorted({0, *(step for step, _ in points)})
    if limit is not None:
        canvas.add("rect", x=left, y=y(limit), width=right - left, height=y(-limit) - y(limit), fill=_BAND)
    for tick in ticks:
        canvas.line([(left, y(tick)), (right, y(tick))], _GRID if tick else _FAINT)
        canvas.text(left - 6, y(tick), f"{tick:+g}" if tick else "0", text_anchor="end", fill=_FAINT)

    def x(step: int) -> float:
        return left + 30 + (right - left - 60) * step / max(steps[-1], 1)

    for step in steps:
        canvas.text(x(step), bottom + 30, str(step), text_anchor="middle")
    start = [(x(0), y(mark.value)) for step, mark in points if step == 0 and mark.value is not None]
    later = list(dict.fromkeys(mark.series for step, mark in points if step))
    for name in reversed(list(styles)):
        aside = 6 * (later.index(name) - (len(later) - 1) / 2) if name in later else 0
        own = [(x(step) + aside, mark) for step, mark in sorted(points, key=lambda p: p[0]) if mark.series == name]
        known = [(across, y(mark.value)) for across, mark in own if mark.value is not None]
        if known:
            canvas.line(start + known, styles[name].colour)
        for across, mark in own:
            canvas.line([(across, y(mark.low)), (across, y(mark.high))], styles[name].colour, 2)
        for place in known:
            canvas.marker(*place, styles[name])
    canvas.text(left, top - 12, labels[0], fill=_FAINT)
    canvas.text(left, bottom + 12, labels[1], fill=_FAINT)
    canvas.text((left + right) / 2, bottom + 48, labels[2], text_anchor="middle", fill=_FAINT)
    return canvas.svg(bottom + 60, alt)


def heat_map(columns: Sequence[str], rows: Sequence[tuple[str, Sequence[Cell | None]]], *, alt: str) -> str:
    """Draw rates in cells that are orange above their row's rate and blue below it, and boxed where that is clear."""
    canvas = _Canvas()
    width = min(44, 286 / len(columns))
    left = WIDTH - 4 - width * len(columns)
    y = 12 + _CHARACTER * min(18, max(map(len, columns)))
    for number, name in enumerate(columns):
        x = left + width * (number + 0.5)
        canvas.text(x, y - 4, name, 18.5 * _CHARACTER, transform=f"rotate(-90 {x:.1f} {y - 4:.1f})")
    for label, cells in rows:
        canvas.text(left - 4, y + 10, label, (left - 4) * 12 / 11, text_anchor="end", font_size=11)
        for number, cell in enumerate(cells):
            x = left + width * number
            if cell:
                colour = "#e69f00" if cell.excess > 0 else "#56b4e9"
                box = {"stroke": _INK} if cell.clear else {}
                strength = f"{min(1, abs(cell.excess) / 25) * (1 if cell.clear else 0.35):.2f}"
                canvas.add(
                    "rect", x=x + 1, y=y + 1, width=width - 2, height=18, fill=colour, fill_opacity=strength, **box
                )
            canvas.text(x + width / 2, y + 10, f"{cell.value:.0f}" if cell else "-", text_anchor="middle", font_size=10)
        y += 20
    canvas.text(4, y + 14, "Percent. Orange is above the row's overall rate, blue below it.", fill=_FAINT)
    canvas.text(4, y + 30, "Boxed: the group's 95% interval excludes that rate.", fill=_FAINT)
    return canvas.svg(y + 42, alt)
