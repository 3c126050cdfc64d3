from mhp.visualization.markdown import escape_markdown


def test_escape_markdown_keeps_names_as_text():
    assert escape_markdown("a|b <i>\n[c](d)") == r"a\|b \<i\> \[c\](d)"
