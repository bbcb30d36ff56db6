"""Find the arm that each trial chose, and the arms that it offered."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from humanbandit.errors import InputError, listing
from humanbandit.labels import LabelFinder, as_labels, as_number, as_text, natural_order
from humanbandit.trials.cells import Cells, Codes, combine, first_rows, is_blank

MISSED = -1
_UNKNOWN = -2


def _combinations(cells: Cells, columns: Sequence[Any]) -> tuple[Codes, list[list[Any]]]:
    """A code for each row, and the cells in `columns` that each code stands for."""
    parts = [cells.distinct(column) for column in columns]
    codes = combine([part for part, _ in parts])
    return codes, [[values[part[row]] for part, values in parts] for row in first_rows(codes)]


def _is_no_choice(cell: object, missed: LabelFinder) -> bool:
    return is_blank(cell) or missed(cell) is not None


def arms_in(cells: Cells, choice: list[Any], offered: list[Any], missed: list[Any]) -> pd.DataFrame:
    """The arms that a table names, for when nobody has listed them."""
    if len(choice) > 1:
        raise InputError(
            f"choice names the coordinates {listing(choice)}, so the arms are needed too. "
            "Pass arms=grid(width, height), or a DataFrame of coordinates."
        )
    named = cells.distinct(choice[0])[1]
    for column in offered:
        named += [item for cell in cells.distinct(column)[1] for item in _items(cell)]
    missed_codes = LabelFinder(missed)
    labels = as_labels([as_text(cell) for cell in named if not _is_no_choice(cell, missed_codes)])
    return pd.DataFrame(index=sorted(set(labels), key=natural_order))


def _point(coordinates: Sequence[Any]) -> tuple[str | None, ...]:
    """Coordinates to 7 digits, so that those which were saved with rounding still match."""
    return tuple(None if x is None else f"{x + 0.0:.7g}" for x in map(as_number, coordinates))


def chosen_arms(cells: Cells, columns: list[Any], arms: pd.DataFrame, missed: list[Any]) -> Codes:
    """Each row's position in `arms`, or MISSED, from a label or from several coordinates."""
    codes, combinations = _combinations(cells, columns)
    if len(columns) == 1:
        find = LabelFinder(arms.index)
        if clash := [code for code in missed if find(code) is not None]:
            raise InputError(f"{clash[0]!r} is both an arm and the code for missed. Choose one.")
        found = [find(cell) for (cell,) in combinations]
        known = f"one of the arms {listing(arms.index)}"
    else:
        if len(columns) != len(arms.columns):
            raise InputError(
                f"choice names {len(columns)} coordinates, but the arms have {len(arms.columns)}. "
                "Name one column of labels, or one column for each coordinate."
            )
        names = [str(column).lower() for column in columns]
        lowered = arms.rename(columns=str.lower)
        points = lowered[names] if sorted(names) == sorted(lowered.columns) else lowered
        places = {_point(point): k for k, point in enumerate(points.to_numpy())}
        if len(places) < len(points):
            raise InputError("Two arms' coordinates agree to 7 digits. Give choices as labels.")
        found = [places.get(_point(combination)) for combination in combinations]
        extent = (f"{name} from {x.min():g} to {x.max():g}" for name, x in points.items())
        known = f"the place of an arm ({listing(extent)})"

    missed_codes = LabelFinder(missed)
    for k, combination in enumerate(combinations):
        if found[k] is None:
            no_choice = all(_is_no_choice(cell, missed_codes) for cell in combination)
            found[k] = MISSED if no_choice else _UNKNOWN
    chosen = np.array(found, dtype=np.int64)[codes]

    def problem(row: int) -> str:
        texts = [as_text(cell) for cell in combinations[codes[row]]]
        shown = texts[0] if len(texts) == 1 else f"({', '.join(texts)})"
        code = texts[0] if as_number(texts[0]) is not None else repr(texts[0])
        if len(set(texts)) > 1:
            return f"choice {shown} is not {known}. Correct the row, or the arms."
        return f"choice {shown} is not {known}. If it marks a missed trial, pass missed={code}."

    strangers = [cell[0] for k, cell in enumerate(combinations) if found[k] == _UNKNOWN]
    if len(columns) == 1 and len(strangers) > 1 and (chosen < 0).all():
        raise InputError(
            f"No choice in {cells.name} is {known}: the choices are "
            f"{listing(sorted(map(as_text, strangers), key=natural_order))}. Give the arms those "
            "labels, or translate the choices with recode when you read the log."
        )
    cells.refuse(chosen == _UNKNOWN, problem)
    return chosen


def _items(cell: Any) -> list[Any]:
    """The arms in a cell: a tuple, one label, or text such as '1;3' or '[1, 3]'."""
    if isinstance(cell, tuple):
        return list(cell)
    return [item.strip(" '\"") for item in re.split(r"[;,|]", as_text(cell).strip("[]()"))]


def offered_arms(
    cells: Cells, columns: list[Any], arms: pd.DataFrame, chosen: Codes
) -> tuple[Codes, list[list[int]], Codes]:
    """A menu number for each row, the menus as sorted arms, and each choice's place in its menu."""
    everything = list(range(len(arms)))
    if not columns:
        return np.zeros(len(chosen), dtype=np.int64), [everything], chosen
    find = LabelFinder(arms.index)
    codes, combinations = _combinations(cells, columns)
    menus = []
    for code, combination in enumerate(combinations):
        items = [x for c in combination for x in (_items(c) if find(c) is None else [c])]
        if unknown := [item for item in items if find(item) is None and not is_blank(item)]:
            cells.fail(
                int((codes == code).argmax()),
                f"{listing(columns)} offers {unknown[0]!r}, which is not one of the arms "
                f"{listing(arms.index)}. List arms by label, as in '1;3'.",
            )
        menus.append(sorted({arm for item in items if (arm := find(item)) is not None}))

    # Numbering (menu, arm) pairs in order lets one search place every choice.
    pairs = np.array([k * len(arms) + arm for k, menu in enumerate(menus) for arm in menu])
    wanted = codes * len(arms) + chosen
    cells.refuse(
        (chosen != MISSED) & ~np.isin(wanted, pairs),
        lambda row: (
            f"the choice {arms.index[chosen[row]]} is not among the arms on offer "
            f"({listing(arms.index[menus[codes[row]]]) or 'none'}). Correct {listing(columns)}, "
            "or the choice: it must name an arm, not a side of the screen."
        ),
    )
    place = np.searchsorted(pairs, wanted) - np.searchsorted(pairs, codes * len(arms))
    return codes, [menu or everything for menu in menus], place
