"""Horizontal bar charts, drawn with Pillow so that the light install needs no Matplotlib."""

from collections.abc import Mapping, Sequence

from PIL import Image, ImageDraw, ImageFont

COLORS = ("#1f77b4", "#ff7f0e", "#2ca02c", "#d62728")
FONT_SIZE = 13
MARGIN = 12
BAR_LENGTH = 260  # of the largest count
BAR_HEIGHT = FONT_SIZE + 1
MAX_LABEL_LENGTH = 30


def draw_bar_chart(
    title: str, labels: Sequence[str], series: Mapping[str, Sequence[int]]
) -> Image.Image:
    """A row for each of `labels`, with a bar and its count for each of the named `series`."""
    font, labels = ImageFont.load_default(FONT_SIZE), [label[:MAX_LABEL_LENGTH] for label in labels]
    left = 2 * MARGIN + round(max(map(font.getlength, labels), default=0))
    top, row_height = 3 * MARGIN + 2 * FONT_SIZE, BAR_HEIGHT * len(series) + MARGIN // 2
    size = left + BAR_LENGTH + 5 * MARGIN, top + row_height * len(labels) + MARGIN
    chart = Image.new("RGB", size, "white")
    draw, legend_left = ImageDraw.Draw(chart), float(left)
    draw.text((left, MARGIN), title, "black", font)
    for row, label in enumerate(labels):
        center = top + row * row_height + BAR_HEIGHT * len(series) / 2
        draw.text((left - MARGIN, center), label, "black", font, "rm")

    max_count = max([1, *(count for counts in series.values() for count in counts)])
    for index, (name, counts) in enumerate(series.items()):
        color = COLORS[index % len(COLORS)]
        draw.text((legend_left, 1.5 * MARGIN + FONT_SIZE), name, color, font)
        legend_left += font.getlength(name) + MARGIN
        for row, count in enumerate(counts):
            bar_top = top + row * row_height + index * BAR_HEIGHT
            right = left + round(BAR_LENGTH * count / max_count)
            draw.rectangle((left, bar_top, right, bar_top + BAR_HEIGHT - 1), color)
            draw.text((right + 4, bar_top + BAR_HEIGHT / 2), str(count), "black", font, "lm")
    return chart


def join_charts(charts: Sequence[Image.Image]) -> Image.Image:
    """`charts` side by side, aligned at the top."""
    width, height = max(chart.width for chart in charts), max(chart.height for chart in charts)
    figure = Image.new("RGB", (width * len(charts), height), "white")
    for index, chart in enumerate(charts):
        figure.paste(chart, (index * width, 0))
    return figure
