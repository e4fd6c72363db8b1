"""A workbook's number as its author saw it, where its format adds a unit such as % or a currency."""

import re

# By their ids in ECMA-376, part 1, 18.8.30. Excel writes out any currency but the dollar.
BUILT_IN = {"5": "$#,##0", "6": "$#,##0", "7": "$#,##0.00", "8": "$#,##0.00", "9": "0%", "10": "0.00%"}
# Quoted text, an escaped sign, a currency, what only lays a cell out, the digits, or any other sign.
_TOKEN = re.compile(r'"([^"]*)"|\\(.)|\[\$([^]-]*)[^]]*]|\[[^]]*]|[_*].|([#0][#0,.?]*)|(.)')


def with_unit(cell: str, code: str) -> str:
    """Returns the cell with its format's unit, and never rounds it. Raises ValueError if it holds no number."""
    number, digits, is_percent = float(cell), "", False
    before_and_after = ["", ""]
    for quoted, escaped, currency, pattern, sign in _TOKEN.findall(code):
        if sign == ";":
            break
        # Such as General, a fraction or an exponent.
        if (pattern and digits) or sign.isalpha() or sign == "@":
            return cell
        digits, is_percent = digits or pattern, is_percent or sign == "%"
        before_and_after[bool(digits)] += quoted + escaped + currency + sign
    before, after = before_and_after
    if not digits or not (before + after).strip():
        return cell
    number = float(f"{number * (100 if is_percent else 1):.12g}")
    # Excel gives a typed 7.5% two decimals.
    places = 0 if is_percent else digits.partition(".")[2].count("0")
    precision = f".{places}f" if round(number, places) == number else ".12g"
    text = format(abs(number), "," * ("," in digits) + precision)
    return "-" * (number < 0) + (before + text + after).strip()
