"""Public data sets, by name. They belong to their authors: cite them."""

from collections.abc import Callable
from functools import partial

from humanbandit.datasets import studies
from humanbandit.datasets.studies import Dataset as Dataset
from humanbandit.errors import InputError, did_you_mean, listing

_LOADERS: dict[str, Callable[[], Dataset]] = {
    "wu2020": studies.wu2020,
    "gershman2018/data2": partial(studies.gershman2018, 2),
    "gershman2018/data1": partial(studies.gershman2018, 1),
    "gershman2019": studies.gershman2019,
    "tomov2020": studies.tomov2020,
    "horizon": studies.horizon,
    "bahrami2020": studies.bahrami2020,
    "hbayesdm/bandit2arm": partial(studies.hbayesdm, "bandit2arm"),
    "hbayesdm/bandit4arm": partial(studies.hbayesdm, "bandit4arm"),
    "hbayesdm/bandit4arm2": partial(studies.hbayesdm, "bandit4arm2"),
    "cpm": studies.cpm,
}


def names() -> list[str]:
    return list(_LOADERS)


def load(name: str) -> Dataset:
    """The trials, task, environment and citation of a data set.

    It is downloaded once from its authors' repository, or read from the folder that the variable
    HUMANBANDIT_DATA names. A study's name alone gives the first of its parts in `names`.
    """
    for known, loader in _LOADERS.items():
        if name in (known, known.partition("/")[0]):
            return loader()
    raise InputError(
        f"No data set is called {name!r}.{did_you_mean(name, _LOADERS)} "
        f"Use one of {listing(_LOADERS)}."
    )
