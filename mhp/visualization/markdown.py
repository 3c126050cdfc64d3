"""Tables in Markdown, which also read well in a terminal."""

import re
from collections.abc import Sequence


def escape_markdown(name: str) -> str:
    """A user's class or file name, with nothing left that Markdown or HTML would act on."""
    return re.sub(r"([\\`*_\[\]<>|&$~#!])", r"\\\1", " ".join(name.split()))


def format_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    widths = [max(3, *map(len, column)) for column in zip(header, *rows, strict=True)]
    lines = [header, ["-" * width for width in widths], *rows]
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)
