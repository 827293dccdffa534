"""The report's two charts, as SVG."""

from collections.abc import Sequence
from html import escape

from tqdm import tqdm

_LABELS, _PLOT, _ROW = 100, 760, 22
_INK = "#2a6f97"


def bars(rows: Sequence[tuple[str, float, float]]) -> str:
    """Draws a bar and a mark for each row, which is a label and those two values."""
    scale = _PLOT / max(max(value, mark) for _, value, mark in rows)
    shapes = [
        _bar(row, 0, value * scale)
        + f'<path d="M{_LABELS + mark * scale:.1f} {row * _ROW}v{_ROW}" stroke="#c1121f" stroke-width="2"/>'
        for row, (_, value, mark) in enumerate(rows)
    ]
    return _chart([label for label, _, _ in rows], shapes)


def timeline(spans: Sequence[tuple[str, float, float]]) -> str:
    """Draws a lane for each rule, which is darker where more of its jobs ran at once."""
    lanes = list(dict.fromkeys(rule for rule, _, _ in spans))
    zero = min(start for _, start, _ in spans)
    seconds = max(end for _, _, end in spans) - zero
    scale = _PLOT / seconds
    shapes = [
        _bar(lanes.index(rule), (start - zero) * scale, (end - start) * scale, 0.55) for rule, start, end in spans
    ]
    ticks = [
        f'<text x="{_LABELS + _PLOT * quarter / 4}" y="{len(lanes) * _ROW + 16}" text-anchor="middle">'
        f"{tqdm.format_interval(seconds * quarter / 4)}</text>"
        for quarter in range(5)
    ]
    return _chart(lanes, shapes + ticks)


def _bar(row: int, start: float, length: float, opacity: float = 1) -> str:
    place = f'x="{_LABELS + start:.1f}" y="{row * _ROW + 3}" width="{max(length, 1):.1f}" height="{_ROW - 6}"'
    return f'<rect {place} opacity="{opacity}" fill="{_INK}"/>'


def _chart(labels: Sequence[str], shapes: Sequence[str]) -> str:
    texts = [f'<text y="{row * _ROW + 15}">{escape(label)}</text>' for row, label in enumerate(labels)]
    dimensions = f'width="{_LABELS + _PLOT + 50}" height="{(len(labels) + 1) * _ROW}"'
    return f'<svg {dimensions} font-size="13">{"".join([*texts, *shapes])}</svg>'
