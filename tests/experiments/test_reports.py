from mhp.experiments.reports import Table, write_report


def test_write_report_escapes_names_in_both_formats(tmp_path):
    table = Table(["Method", "Top 5%: AP^p_0.5"], [["[a]_|<b>&$\\x_y.json", "1.00 ± 0.50"]])
    write_report(tmp_path / "table.md", ["# Title", "", table])
    markdown = (tmp_path / "table.md").read_text()
    assert markdown.startswith("# Title\n\n| Method ")
    assert markdown.endswith("| \\[a\\]\\_\\|\\<b\\>\\&\\$\\\\x_y.json | 1.00 ± 0.50      |\n")
    assert (tmp_path / "table.tex").read_text().splitlines() == [
        r"\begin{tabular}{lr}",
        r"\toprule",
        r"Method & Top 5\%: AP$^p_{0.5}$ \\",
        r"\midrule",
        r"{[}a]\_\textbar{}\textless{}b\textgreater{}\&\$\textbackslash{}x\_y.json"
        r" & 1.00 $\pm$ 0.50 \\",
        r"\bottomrule",
        r"\end{tabular}",
    ]
