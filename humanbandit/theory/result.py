"""Regret over the course of blocks."""

from dataclasses import dataclass
from typing import Any, Literal

import pandas as pd

from humanbandit import __version__
from humanbandit.arguments import confidence_level, one_of
from humanbandit.errors import counted, listing
from humanbandit.storage import Result
from humanbandit.theory.growth import growth_of
from humanbandit.theory.tally import COLUMNS

Kind = Literal["expected", "hindsight"]
KINDS: tuple[Kind, Kind] = ("expected", "hindsight")
# The columns that stand beside the conditions in one table or another.
TAKEN = (
    *("block", *COLUMNS, "kind", "mean", "se", "n", "blocks", "expected_se", "hindsight_se"),
    *("exponent", "lower", "upper", "growth", "why", "p_logarithmic", "p_power_law", "p_linear"),
)


@dataclass(frozen=True, eq=False, repr=False)
class Regret(Result):
    """Cumulative regret, in points.

    Attributes
    ----------
    table
        A row for each block and checkpoint `trial`, with the `n_choices` counted so far.
        `expected` sums what each chosen arm's mean fell short of the best on offer. `hindsight`
        is what the best single arm would have paid, less what was received.
    bounds
        The theoretical bounds that apply: each one's `bound` name, `kind`, `trial` and `regret`.
    """

    table: pd.DataFrame
    bounds: pd.DataFrame
    settings: dict[str, Any]
    version: str = __version__

    def curve(self, kind: Kind = "expected") -> pd.DataFrame:
        """By trial and any condition: the `mean` over the `n` blocks that get there, and its `se`.

        With several participants, it is the mean and the standard error of their own means.
        """
        rows = self.table[self.table["trial"].isin(self.settings["checkpoints"])]
        keys, kind = [*self._keys[1:], "trial"], one_of(kind, KINDS, "kind")
        groups = blocks = rows.groupby(keys)[kind]
        if rows["subject"].nunique() > 1:
            groups = rows.groupby(["subject", *keys])[kind].mean().groupby(keys)
        return pd.DataFrame({"mean": groups.mean(), "se": groups.sem(), "n": blocks.count()})

    def summary(self) -> pd.DataFrame:
        """For each participant: the mean regret of a whole block, of each kind, with its error."""
        ends = self.table[self.table["trial"].shift(-1, fill_value=1) == 1]
        groups = ends.groupby(self._keys, sort=False)
        columns = {"blocks": groups.size(), "n_choices": groups["n_choices"].mean()}
        for kind in KINDS:
            columns |= {kind: groups[kind].mean(), f"{kind}_se": groups[kind].sem()}
        return pd.DataFrame(columns)

    def growth(self, level: float = 0.95) -> pd.DataFrame:
        """For each participant: how fast their expected regret grows.

        `exponent`, from `lower` to `upper`, is b in t^b. `growth` is "logarithmic" (or slower),
        "power-law" or "linear" where that class has a probability of 0.8 or more. Otherwise it is
        "cannot tell", and `why` says why.
        """
        groups, level = self.table.groupby(self._keys, sort=False), confidence_level(level)
        found = [growth_of(rows, self.settings["arms"], level) for _, rows in groups]
        return pd.DataFrame(found, groups.size().index)

    def plot(self, ax: Any = None, kind: Kind | None = None, label: str | None = None) -> Any:
        """The mean curve with its 95% band, and the bounds. Draw several on one `ax` to compare.

        `kind` is by default that of the first curve on `ax`, or else the one the bounds are for.
        """
        from humanbandit.plots.regret import kinds_on, regret_curves

        own: Kind = "hindsight" if "hindsight" in set(self.bounds["kind"]) else "expected"
        kind = kind or next(iter(kinds_on(ax)), own)
        bounds = self.bounds[self.bounds["kind"] == kind]
        label = label or (None if self._keys[1:] else self.settings["player"])
        return regret_curves(self.curve(kind), bounds, kind, label, ax)

    def tables(self) -> dict[str, pd.DataFrame]:
        """The tables that the command writes, by name."""
        curves = pd.concat({kind: self.curve(kind) for kind in KINDS}, names=["kind"])
        by_subject = self.summary().join(self.growth())
        return {"regret": by_subject.reset_index(), "curve": curves.reset_index()}

    @property
    def _keys(self) -> list[Any]:
        return list(self.table.columns[: self.table.columns.get_loc("block")])

    def __repr__(self) -> str:
        summary, growth = self.summary(), self.growth()
        who = "simulated player" if self.settings["model"] else "participant"
        lines = [
            f"Regret of {counted(self.table['subject'].nunique(), who)}, over "
            f"{counted(summary['blocks'].sum(), 'block')} of up to "
            f"{self.table['trial'].max():,} trials",
            *filter(None, (self.settings["model"], self.settings["environment"])),
            "",
        ]
        for kind, words in zip(
            KINDS, ("Expected", "Against the best arm in hindsight"), strict=True
        ):
            if (values := summary[kind]).notna().any():
                error = values.sem() if len(values) > 1 else summary[f"{kind}_se"].iloc[0]
                spread = "" if pd.isna(error) else f" (standard error {error:,.3g})"
                lines.append(f"{words}: {values.mean():,.5g} a block{spread}")
        last = self.bounds.groupby("bound", sort=False)["regret"].last()
        lines += [f"{name}: {value:,.5g}" for name, value in last.items()]
        classes = growth["growth"] + (" (" + growth["why"] + ")").where(growth["why"] != "", "")
        counts = listing(f"{name} for {n:,}" for name, n in classes.value_counts().items())
        if growth["exponent"].notna().any():
            lines.append(f"Median growth exponent: {growth['exponent'].median():.2f}")
        return "\n".join([*lines, f"Growth: {counts}."])
