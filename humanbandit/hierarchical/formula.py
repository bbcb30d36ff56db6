"""Parse R-style formulas into terms. No part of a formula is ever run as code."""

import ast
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from humanbandit.arguments import require_free
from humanbandit.errors import InputError, listing

Formulas = str | Sequence[str] | Mapping[str, str]

TRANSFORMS = ("C", "center", "log", "scale", "sqrt", "square")


class Factor(NamedTuple):
    column: str
    transform: str = ""

    def __str__(self) -> str:
        shown = self.transform not in ("", "C")
        return f"{self.transform}({self.column})" if shown else self.column


Term = tuple[Factor, ...]  # their product; the intercept is the empty one


def formula_by_parameter(formula: Formulas, names: list[str]) -> dict[str, str]:
    """Each parameter's right-hand side. One that names no parameter serves all the rest."""
    if isinstance(formula, Mapping):
        formula = [f"{name} ~ {text}" for name, text in formula.items()]
    texts = formula if isinstance(formula, list | tuple) else [formula]
    given: dict[str, str] = {}
    for text in texts:
        if not isinstance(text, str):
            raise InputError(f'formula is {text!r}. Give text, such as "1 + group".')
        left, _, right = text.rpartition("~")
        for name in re.split(r"\s*[+,]\s*", left.strip(" ~")):
            require_free([name] if name else [], names, "There is a formula for")
            if name in given:
                raise InputError(f"There are two formulas for {name or 'everything'}. Keep one.")
            given[name] = right.strip()
    return {name: given.get(name, given.get("", "1")) for name in names}


def terms_of(text: str) -> list[Term]:
    """The formula's terms, starting with the intercept."""
    if text == "1":
        return [()]
    from formulaic import Formula
    from formulaic.errors import FormulaicError

    if "|" in re.sub("`.*?`", "", text):
        raise InputError(
            f"The formula {text!r} has a |. Leave that part out: participants always get their "
            "own intercepts, and their own slopes for terms that vary within them."
        )
    try:
        parsed = list(Formula(text))
    except (FormulaicError, SyntaxError, ValueError) as error:
        reason = str(error).partition("\n")[0]
        raise InputError(
            f"Cannot read the formula {text!r}: {reason} Join columns with +, * and :, and put "
            "`backticks` around a name with spaces."
        ) from None
    if not parsed or str(parsed[0]) != "1":
        raise InputError(f"The formula {text!r} has no intercept. Leave out any 0 or -1.")
    return [
        (),
        *(tuple(_factor(f.expr, f.eval_method.value) for f in t.factors) for t in parsed[1:]),
    ]


def _factor(text: str, kind: str) -> Factor:
    if kind == "lookup":
        return Factor(text)
    if (quoted := re.fullmatch(r"(\w+)\(`([^`]+)`\)", text)) and quoted[1] in TRANSFORMS:
        return Factor(quoted[2], quoted[1])
    match ast.parse(text.replace("`", "'"), mode="eval").body:
        case ast.Call(ast.Name(transform), [ast.Name(column)], []) if transform in TRANSFORMS:
            return Factor(column, transform)
    raise InputError(
        f"A formula cannot hold {text}. Use columns, alone or in {listing(TRANSFORMS)}, as in "
        "log(age). Add anything else as a column, and choose reference levels with `reference`."
    )
