"""The README's chart: bars for the times of a build and of a query, as SVG that suits light and dark pages."""

from collections.abc import Mapping
from html import escape

WIDTH, LABEL_WIDTH, BAR_WIDTH, ROW_HEIGHT = 720, 200, 430, 26
TEXT, OURS, THEIRS = "#7d8590", "#2f6feb", "#9aa4b2"


def draw(panels: Mapping[str, Mapping[str, float]]) -> str:
    """A panel for each title, with a bar for each label on the panel's own linear scale. The first bar is ours."""
    parts, y = [], 0
    for title, bars in panels.items():
        y += ROW_HEIGHT
        parts.append(f'<text x="0" y="{y}" font-weight="600">{escape(title)}</text>')
        for number, (label, value) in enumerate(bars.items()):
            y += ROW_HEIGHT
            width = max(1.0, BAR_WIDTH * value / max(bars.values()))
            colour = THEIRS if number else OURS
            parts += [
                f'<text x="0" y="{y}">{escape(label)}</text>',
                f'<rect x="{LABEL_WIDTH}" y="{y - 14}" width="{width:.1f}" height="18" fill="{colour}"/>',
                f'<text x="{LABEL_WIDTH + width + 8:.1f}" y="{y}">{float(f"{value:.3g}"):g}</text>',
            ]
        y += ROW_HEIGHT // 2
    style = f'font-family="sans-serif" font-size="14" fill="{TEXT}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y}" {style}>'
    return "\n".join([opening, *parts, "</svg>\n"])
