"""LaTeX to `\\input` into a document that loads booktabs and graphicx."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from tabunite.bench.papers.page import Page

_ESCAPES = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "±": r"$\pm$",
        "↑": r"$\uparrow$",
        "↓": r"$\downarrow$",
        "†": r"\dag{}",
        "‡": r"\ddag{}",
        "—": "---",
        "\N{GREEK SMALL LETTER ALPHA}": r"$\alpha$",
        "β": r"$\beta$",
    }
)


def latex_page(page: Page) -> str:
    # Jinja's own braces and percent signs are LaTeX's too.
    environment = Environment(
        block_start_string="<%",
        block_end_string="%>",
        variable_start_string="<<",
        variable_end_string=">>",
        comment_start_string="<#",
        comment_end_string="#>",
        loader=PackageLoader("tabunite.bench.papers"),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["text"] = lambda text: " ".join(text.split()).translate(_ESCAPES)
    return environment.get_template("page.tex.j2").render(page=page)
