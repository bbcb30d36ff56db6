"""Turn a formula's terms into the columns of a design matrix, with a row for each unit."""

import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from humanbandit.engine.loop import Floats
from humanbandit.errors import InputError, listing
from humanbandit.hierarchical.covariates import Covariates
from humanbandit.hierarchical.formula import Factor, Term
from humanbandit.labels import LabelFinder, as_number, as_text
from humanbandit.trials.cells import Cells

_MOST_LEVELS = 8  # unless asked for: more are likely to be dates, or scores such as 20%
_FUNCTIONS: dict[str, Any] = {"log": np.log, "sqrt": np.sqrt, "square": np.square}


@dataclass(frozen=True)
class Column:
    """A predictor. Its `values` are 0 at the reference levels and the covariates' means."""

    label: str
    values: Floats
    size: float = 1.0  # a typical change, which scales the prior
    reference: tuple[str, ...] = ()  # what each of its factors is measured from
    numeric: tuple[str, ...] = ()  # its factors that were taken as numbers
    sources: tuple[str, ...] = ()  # the columns that it is made from
    within: bool = True  # all its factors vary within participants

    def __mul__(self, other: "Column") -> "Column":
        return Column(
            ":".join(filter(None, [self.label, other.label])),
            self.values * other.values,
            self.size * other.size,
            self.reference + other.reference,
            self.numeric + other.numeric,
            self.sources + other.sources,
            self.within and other.within,
        )


@dataclass(frozen=True)
class Design:
    covariates: Covariates
    reference: Mapping[str, Any]

    def mean(self, values: Floats) -> float:
        """Over participants, who count alike however many conditions they have."""
        subject = self.covariates.subject
        return float(np.average(values, weights=1 / np.bincount(subject)[subject]))

    def columns(self, terms: list[Term]) -> list[Column]:
        """The intercept, then the terms' columns."""
        one, columns = Column("", np.ones(len(self.covariates.subject))), []
        present = [set(term) for term in terms]
        for term in terms:
            # As in R, a factor keeps its reference level where nothing else stands for that level.
            parts = [self._coded(factor, set(term) - {factor} in present) for factor in term]
            columns += [math.prod(product, start=one) for product in itertools.product(*parts)]
        matrix = np.column_stack([column.values / column.size for column in columns])
        pivots = np.abs(np.linalg.qr(matrix, mode="r").diagonal())
        if len(spare := [*np.flatnonzero(pivots < 1e-8), *range(len(pivots), len(columns))]):
            raise InputError(
                f"The formula's {columns[spare[0]].label} follows from its other terms, so their "
                "effects cannot be told apart. Leave one out, and write interactions as a * b."
            )
        return columns

    def _coded(self, factor: Factor, drop_reference: bool) -> list[Column]:
        cells, name = self.covariates.sources[factor.column], factor.column
        if len(cells.labels(name)[1]) < 2:
            raise InputError(f"{name} is the same for everyone. Leave it out of the formula.")
        if factor.transform == "C" or not (factor.transform or _holds_numbers(cells, name)):
            if not factor.transform and cells.frame[name].nunique() > _MOST_LEVELS:
                raise InputError(
                    f"{name} has over {_MOST_LEVELS} different texts, such as "
                    f"{cells.cell(name, 0)!r}. Write scores as plain numbers, or "
                    f"write C({name}) if these are levels."
                )
            columns = self._indicators(cells, name, drop_reference)
        else:
            columns = [self._number(cells, factor)]
        within = name in self.covariates.within
        return [replace(column, sources=(name,), within=within) for column in columns]

    def _indicators(self, cells: Cells, name: str, drop_reference: bool) -> list[Column]:
        codes, labels = cells.labels(name)
        find, order = LabelFinder(labels), cells.frame[name].dtype
        listed = order.categories if isinstance(order, pd.CategoricalDtype) else labels
        first = find(self.reference.get(name, next(x for x in listed if find(x) is not None)))
        if first is None:
            raise InputError(
                f"{name} is never {self.reference[name]!r}. Choose its reference level from "
                f"{listing(labels)}."
            )
        if (folded := labels.map(lambda label: as_text(label).casefold())).has_duplicates:
            twins = labels[folded.duplicated(keep=False)]
            raise InputError(f"{name} is spelled in several ways: {listing(twins)}. Use one.")
        reference = (f"{name} = {labels[first]}",) if drop_reference else ()
        return [
            Column(f"{name}[{label}]", (codes == k) * 1.0, reference=reference)
            for k, label in enumerate(labels)
            if k != first or not drop_reference
        ]

    def _number(self, cells: Cells, factor: Factor) -> Column:
        name = factor.column
        if name in self.reference:
            raise InputError(f"{name} has a reference level but holds numbers. Write C({name}).")
        values = cells.numbers(name)
        if factor.transform == "square":
            values = values - self.mean(values)
        with np.errstate(all="ignore"):
            values = _FUNCTIONS.get(factor.transform, np.positive)(values)
        cells.refuse(
            ~np.isfinite(values),
            lambda row: f"{name} is {cells.cell(name, row)}, so it has no {factor.transform}.",
        )
        mean = self.mean(values)
        sd = math.sqrt(self.mean((values - mean) ** 2)) or 1.0
        unit = sd if factor.transform == "scale" else 1.0
        reference = f"{factor} = {mean if unit == 1 else 0:.4g} (its mean)"
        return Column(str(factor), (values - mean) / unit, sd / unit, (reference,), (str(factor),))


def _holds_numbers(cells: Cells, name: str) -> bool:
    """Whether most of it does, so that a mistyped score is an error and not one more level."""
    column = cells.frame[name]
    if isinstance(column.dtype, pd.CategoricalDtype) or pd.api.types.is_bool_dtype(column):
        return False
    texts = [as_text(cell).replace(",", "") for cell in column.unique()]
    return 2 * sum(as_number(text) is not None for text in texts) > len(texts)
