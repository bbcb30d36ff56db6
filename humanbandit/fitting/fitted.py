"""What every kind of fit can do."""

from typing import Any

import pandas as pd

from humanbandit.engine.loop import Floats
from humanbandit.errors import InputError, counted, listing
from humanbandit.labels import as_list, as_text, describe_unit
from humanbandit.models.model import Model
from humanbandit.storage import Result
from humanbandit.task import Task
from humanbandit.trials.pack import pack_trials


class Fit(Result):
    """Below, `subject` is an ID, or with conditions a tuple such as ("7", "spatial"). After `load`,
    pass a model of your own again as `model`. Plots return their axes.
    """

    model: Model | None
    task: Task
    trials: pd.DataFrame
    params: pd.DataFrame
    estimates: pd.DataFrame
    settings: dict[str, Any]
    version: str

    @property
    def who(self) -> str:
        """As in '12 participants'."""
        return counted(self.params.index.unique("subject").size, "participant")

    def draws(self) -> Floats:
        """Draw × row of `params` × parameter, in natural units."""
        return self.params.to_numpy()[None]

    def cautions(self) -> list[str]:
        """What a reader of anything made from this fit must know."""
        return []

    def usable_model(self, model: Model | None = None) -> Model:
        if (model := model or self.model) is None or model.parameter_names != list(self.params):
            raise InputError("Pass the model that was fitted, as model=.")
        return model

    def profile(self, subject: Any, *names: str, model: Model | None = None) -> pd.DataFrame:
        """The log-likelihood on a grid of one or two parameters, with the rest at their best."""
        from humanbandit.fitting.surface import profile_table

        row, trials = self._unit(subject)
        size = len(self.params.columns)
        summary = self.estimates.iloc[row * size : (row + 1) * size]
        return profile_table(self.usable_model(model), trials, summary, names)

    def plot(self, axes: Any = None) -> Any:
        """Everyone's estimate and interval, on one of `axes` for each parameter."""
        from humanbandit.plots.estimates import estimate_panels

        return estimate_panels(self.estimates, self.params.index, self.settings, axes)

    def plot_profiles(self, subject: Any, axes: Any = None, model: Model | None = None) -> Any:
        """A participant's profile likelihood, on one of `axes` for each parameter."""
        from humanbandit.plots.likelihood import profile_panels

        tables = [self.profile(subject, name, model=model) for name in self.params]
        return profile_panels(tables, self._name(subject), self.settings, axes)

    def plot_surface(
        self, subject: Any, x: str, y: str, ax: Any = None, model: Model | None = None
    ) -> Any:
        """A participant's profile likelihood over two parameters."""
        from humanbandit.plots.likelihood import surface

        return surface(
            self.profile(subject, x, y, model=model), self._name(subject), self.settings, ax
        )

    def plot_beliefs(
        self,
        subject: Any,
        block: Any = None,
        trials: Any = None,
        axes: Any = None,
        model: Model | None = None,
    ) -> Any:
        """Beliefs, their uncertainty and the choice probabilities before each trial of a block.

        On a grid, `axes` are those three by `trials`, which are by default five spread over the
        block. On other arms there are three, each with every trial.
        """
        from humanbandit.plots.beliefs import belief_panels

        model, (row, table) = self.usable_model(model), self._unit(subject)
        blocks = table["block"].map(as_text)
        block = blocks.iloc[0] if block is None else as_text(block)
        if not (blocks == block).any():
            raise InputError(
                f"There is no block {block!r}. Choose from {listing(blocks.unique())}."
            )
        theta, rows = self.params.iloc[row], (blocks == block).to_numpy()
        maps = model.beliefs(table, theta) | {"probability": model.probabilities(table, theta)}
        title, maps = f"{self._name(subject)}, block {block}", {k: x[rows] for k, x in maps.items()}
        return belief_panels(table[rows], maps, self.task, as_list(trials), title, axes)

    def _row(self, subject: Any) -> int:
        index, wanted = self.params.index, [as_text(label) for label in as_list(subject)]
        for row, key in enumerate(index):
            if list(map(as_text, as_list(key))) == wanted:
                if self.params.iloc[row].isna().any():
                    raise InputError(f"{describe_unit(index.names, key)} could not be fitted.")
                return row
        raise InputError(f"The fit has no {subject!r}. Choose from {listing(map(repr, index), 6)}.")

    def _name(self, subject: Any) -> str:
        return describe_unit(self.params.index.names, self.params.index[self._row(subject)])

    def _unit(self, subject: Any) -> tuple[int, pd.DataFrame]:
        """The row of `params`, and its trials in order."""
        row = self._row(subject)
        packed = pack_trials(self.trials, self.task, self.params.index.names[1:])
        return row, self.trials.iloc[packed.order[packed.arrays.unit_of_row == row]]
