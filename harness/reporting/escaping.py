"""Whatever a user named stays text in LaTeX, Markdown and spreadsheets."""

import re

_SMALL_GREEK = (
    r"\alpha \beta \gamma \delta \varepsilon \zeta \eta \theta \iota \kappa \lambda \mu \nu \xi o \pi \rho "
    r"\varsigma \sigma \tau \upsilon \varphi \chi \psi \omega"
)
_CAPITAL_GREEK = r"A B \Gamma \Delta E Z H \Theta I K \Lambda M N \Xi O \Pi P \Sigma T \Upsilon \Phi X \Psi \Omega"
_MATH = {  # pdfLaTeX has these in mathematics only
    **dict(zip("αβγδεζηθικλμνξοπρςστυφχψω", _SMALL_GREEK.split(), strict=True)),
    **dict(zip("ΑΒΓΔΕΖΗΘΙΚΛΜΝΞΟΠΡΣΤΥΦΧΨΩ", _CAPITAL_GREEK.split(), strict=True)),
    "ϵ": r"\epsilon",
    "ϕ": r"\phi",
    "≤": r"\leq",
    "≥": r"\geq",
    "≈": r"\approx",
    "≠": r"\neq",
    "∞": r"\infty",
    "★": r"\star",
    "\N{MINUS SIGN}": "-",
    "\N{ASTERISK OPERATOR}": r"\ast",
    "†": r"^\dagger",
}
_LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\textasciigrave{}",
    **{character: f"${symbol}$" for character, symbol in _MATH.items()},
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{character: f"{{{character}}}" for character in "[]*"},  # after \\ they would be its arguments
}


def latex_text(text: str) -> str:
    return re.sub("-(?=-)", "-{}", "".join(_LATEX.get(character, character) for character in text))


def markdown_text(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|~$&])", r"\\\1", " ".join(text.split()))


def spreadsheet_text(text: str) -> str:
    """An apostrophe keeps a spreadsheet from taking text for a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
