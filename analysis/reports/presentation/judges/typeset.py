"""The leaderboard, to paste into a paper or a README."""

import re
from unicodedata import category

from analysis.common.vocabulary import listing
from analysis.reports.presentation.judges import leaderboard
from analysis.reports.presentation.judges.words import rules, title
from analysis.reports.presentation.sections import TextTable
from analysis.stats.report import Report

_LATEX = {
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    # After a line's \\, these would be read as its options.
    "[": "{[}",
    "*": "{*}",
}


def markdown(report: Report) -> str:
    def escaped(words: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", " ".join(words.split()))

    table = leaderboard.table(report)
    alignment = ["---" if index < table.text_columns else "--:" for index in range(len(table.header))]
    rows = [[escaped(f"{cell} ({ci})" if (ci := _interval(cell)) else cell) for cell in row] for row in table.rows]
    lines = [f"| {' | '.join(cells)} |" for cells in (table.header, alignment, *rows)]
    return "\n".join([*lines, "", escaped(_caption(report, "in brackets")), ""])


def latex_text(words: str) -> str:
    # TeX stops at a control character.
    return "".join(_LATEX.get(sign, sign) for sign in " ".join(words.split()) if category(sign) != "Cc")


def latex_rows(table: TextTable) -> list[str]:
    def figure(words: str) -> str:
        return latex_text(words).replace("-", "$-$").replace("\N{EN DASH}", "--")

    body = []
    for row in table.rows:
        names, numbers = row[: table.text_columns], row[table.text_columns :]
        body.append(" & ".join([*map(latex_text, names), *map(figure, numbers)]) + r" \\")
        below = [rf"{{\scriptsize {figure(ci)}}}" if (ci := _interval(cell)) else "" for cell in row]
        body += [" & ".join(below) + r" \\[2pt]"] if any(below) else []
    return body


def latex(report: Report) -> str:
    table = leaderboard.table(report)
    lines = [
        r"% Needs \usepackage{booktabs} and \usepackage{graphicx}.",
        r"\begin{table*}",
        rf"\caption{{{latex_text(_caption(report, 'beneath'))}}}",
        r"\resizebox{\textwidth}{!}{%",
        rf"\begin{{tabular}}{{{'l' * table.text_columns}{'r' * (len(table.header) - table.text_columns)}}}",
        r"\toprule",
        " & ".join(table.header) + r" \\",
        r"\midrule",
        *latex_rows(table),
        r"\bottomrule",
        r"\end{tabular}}",
        r"\end{table*}",
    ]
    return "\n".join([*lines, ""])


def _interval(cell: str) -> str:
    return getattr(cell, "interval", "")


def _caption(report: Report, where: str) -> str:
    return (
        ("SIMULATED DATA: the judgments are not people's. " if report.simulated else "")
        + f"Agreement of models with annotators under the {report.protocol} protocol, with 95% intervals from "
        + f"resampling queries {where}. {rules(report)}"
        + (f" {leaderboard.LEAD}" if any(row.lead_over_annotator is not None for row in report.ranked) else "")
        + (f" Left out as incomplete: {listing(map(title, report.set_apart))}." if report.set_apart else "")
    )
