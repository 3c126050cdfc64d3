"""Reports of paragraphs and tables, each written as Markdown and as LaTeX."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from mhp.core.files import write_text
from mhp.visualization.markdown import escape_markdown, format_table

# The notation in the titles of metrics and rows, which is typeset and not escaped.
_LATEX_NOTATION = {
    "AP^p_0.5": r"AP$^p_{0.5}$",
    "AP^p_vol": r"AP$^p_\mathrm{vol}$",
    "PCP_0.5": r"PCP$_{0.5}$",
    "L_GAN": r"$L_\mathrm{GAN}$",
    "±": r"$\pm$",
}
_LATEX_ESCAPES = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "|": r"\textbar{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "[": "{[}",  # after a line break, it would start an optional argument
    "*": "{*}",
}


class Table(NamedTuple):
    """Cells are plain text. The first column names the row, and may contain a user's text."""

    header: list[str]
    rows: list[list[str]]

    def to_markdown(self) -> str:
        # An underscore inside a word is no emphasis, and reads better unescaped in a terminal.
        names = [re.sub(r"(?<=[^\W_])\\_(?=[^\W_])", "_", escape_markdown(r[0])) for r in self.rows]
        return format_table(
            self.header, [[n, *r[1:]] for n, r in zip(names, self.rows, strict=True)]
        )

    def to_latex(self) -> str:
        """A `tabular` that needs the package booktabs."""
        header, *rows = (
            " & ".join(map(_escape_latex, cells)) + r" \\" for cells in [self.header, *self.rows]
        )
        begin = rf"\begin{{tabular}}{{l{'r' * (len(self.header) - 1)}}}"
        lines = [begin, r"\toprule", header, r"\midrule", *rows, r"\bottomrule", r"\end{tabular}"]
        return "\n".join(lines)


def write_report(path: Path, sections: Sequence[str | Table]) -> None:
    """Write all `sections` to the Markdown file `path`, and the tables to its `.tex` sibling."""
    markdown = [s.to_markdown() if isinstance(s, Table) else s for s in sections if s]
    write_text(path, "\n\n".join(markdown) + "\n")
    latex = [section.to_latex() for section in sections if isinstance(section, Table)]
    write_text(path.with_suffix(".tex"), "\n\n".join(latex) + "\n")


def _escape_latex(text: str) -> str:
    replacements = _LATEX_NOTATION | _LATEX_ESCAPES
    pattern = "|".join(map(re.escape, replacements))
    return re.sub(pattern, lambda match: replacements[match[0]], " ".join(text.split()))
