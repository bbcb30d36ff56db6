"""Predictive checks: what a model would do on the real trials, beside what people did."""

import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from humanbandit.arguments import confidence_level, whole_number, worker_count
from humanbandit.checks.predicted import Predictive, compared
from humanbandit.checks.statistics import Behaviour, Statistic, built_in, by_trial
from humanbandit.engine.loop import Floats, Integers
from humanbandit.environments import Deal, Environment, known_payoffs
from humanbandit.errors import InputError, did_you_mean, listing
from humanbandit.fitting.fitted import Fit
from humanbandit.game import check_players
from humanbandit.labels import as_list, naming
from humanbandit.models.model import Model
from humanbandit.models.tables import rows_for
from humanbandit.simulation import Replay
from humanbandit.trials.cells import Cells, combine, first_rows
from humanbandit.trials.pack import pack_trials

MAX_NUMBERS = 100_000_000  # draws × groups × bins
_BATCH_PROBABILITIES = 10_000_000
_WORTH_A_THREAD = 100_000  # trials × Task.work


def posterior_predictive(
    fit: Fit, trials: pd.DataFrame | None = None, *, model: Model | None = None, **options: Any
) -> Predictive:
    """Compare what participants did with what the fitted model does.

    Parameters
    ----------
    fit
        A hierarchical fit, whose posterior draws are used, or a maximum-likelihood one, whose
        estimates are.
    trials
        By default the fitted ones, which have only the columns that the fit used. They can be any
        trials of some or all of its participants.
    model
        After `load`, a model of your own again.
    environment
        A bandit for the model to play by itself, on the trials' design. Without one, the model
        chooses one step ahead, after each trial's real history.
    means
        What the arms really paid on average, for regret: a column of the trials for each arm, as a
        list or by arm, or a bandit whose landscapes the trials name. By default `environment`, if
        that tells.
    by
        Columns whose groups are checked apart, such as "subject" or a condition.
    statistics
        Names of built-in ones, by default all; or a dict from names to functions of your own. One
        takes a trials table and returns a number, or a value for each trial.
    draws, level, seed, n_jobs
        The number of simulated data sets (200), the share of them in each band (0.9), their seed
        (0), and the threads to use (-1, for every core).
    """
    if not isinstance(fit, Fit):
        raise InputError("The first argument is the result of fit_mle or fit_hierarchical.")
    _check_names(options)
    model, notes = fit.usable_model(model), []
    trials = fit.trials if trials is None else _frame(trials)
    conditions = fit.params.index.names[1:]
    packed = pack_trials(trials, model.task, conditions)
    rows = rows_for(packed.units, fit.params.index, spare=True)
    if (failed := fit.params.iloc[rows].isna().any(axis=1)).all():
        raise InputError("None of these participants could be fitted, so nothing can be predicted.")
    if failed.any():
        notes.append(f"Left out, since they could not be fitted: {naming(failed)}.")
        trials = trials[packed.unpack(~failed.to_numpy()[packed.arrays.unit_of_row])]
        rows = rows[~failed]
    posterior = fit.draws()

    def parameters(rng: np.random.Generator) -> Floats:
        return posterior[rng.integers(len(posterior)), rows]

    source = "posterior" if len(posterior) > 1 else "estimates"
    source_of = _Source(source, parameters, fit.params.to_numpy()[rows], notes + fit.cautions())
    return _check(Replay.of(model, trials, conditions), source_of, **options)


def prior_predictive(model: Model, trials: pd.DataFrame, **options: Any) -> Predictive:
    """Compare what participants did with what groups drawn from the hierarchical prior do.

    It takes the options of `posterior_predictive`, and those of `fit_hierarchical` from `formula`
    to `priors`.
    """
    from humanbandit.hierarchical.hierarchy import STRUCTURE, build

    _check_names(options, *STRUCTURE)
    structure = {name: options.pop(name) for name in STRUCTURE if name in options}
    hierarchy = build(model, trials, **structure)
    source = _Source(
        "prior",
        lambda rng: hierarchy.natural(hierarchy.from_prior(rng)[2]),
        hierarchy.natural(hierarchy.fixed @ hierarchy.prior_mean),
        [],
    )
    return _check(
        Replay.of(hierarchy.model, trials, hierarchy.packed.units.names[1:]), source, **options
    )


def _check_names(options: Mapping[str, Any], *others: str) -> None:
    known = [*list(inspect.signature(_check).parameters)[2:], *others]
    if unknown := [name for name in options if name not in known]:
        raise InputError(
            f"The check takes no {unknown[0]!r}.{did_you_mean(unknown[0], known)} "
            f"Its options are {listing(known, 99)}."
        )


def _frame(trials: Any) -> pd.DataFrame:
    if not isinstance(trials, pd.DataFrame):
        raise InputError("The second argument is the trials table. Pass a bandit as environment=.")
    return trials


@dataclass(frozen=True)
class _Source:
    name: str
    draw: Callable[[np.random.Generator], Floats]  # unit × parameter
    central: Floats
    notes: list[str]


def _check(
    replay: Replay,
    source: _Source,
    *,
    environment: Environment | None = None,
    means: Any = None,
    by: str | Sequence[str] | None = None,
    statistics: Sequence[str] | Mapping[str, Callable[[pd.DataFrame], Any]] | None = None,
    draws: int = 200,
    level: float = 0.9,
    seed: int = 0,
    n_jobs: int = -1,
) -> Predictive:
    model, arrays, playing = replay.model, replay.packed.arrays, environment is not None
    draws, level = whole_number(draws, "draws", least=20), confidence_level(level)
    if playing:
        check_players(model, environment)
    real = Behaviour(model.task, arrays, arrays.choice, _truth(replay, means, environment))
    groups, keys = _groups(replay, as_list(by))
    chosen = _chosen(statistics, real, replay, playing, partial(_favourite, replay, source.central))
    measures = {name: _measure(name, x, real, replay, groups) for name, x in chosen.items()}
    observed = {name: measure(real) for name, (_, measure) in measures.items()}
    if draws * sum(x.size for x in observed.values()) > MAX_NUMBERS:
        raise InputError(
            "That is too many numbers to keep. Ask for fewer draws, groups or statistics."
        )
    simulated = {name: np.empty((draws, *x.shape)) for name, x in observed.items()}
    kernel = model.kernel(arrays)
    seeds = np.random.SeedSequence(whole_number(seed, "seed", 0)).spawn(draws)

    def replicate(k: int) -> None:
        rng = np.random.default_rng(seeds[k])
        if environment is None:
            choice = kernel.guesses(source.draw(rng), rng.random(len(arrays.choice)))
            behaviour = Behaviour(model.task, arrays, choice, real.truth)
        else:
            played, deal = replay.play(environment, source.draw(rng), rng)
            behaviour = Behaviour(model.task, played, played.choice, deal)
        for name, (_, measure) in measures.items():
            simulated[name][k] = measure(behaviour)

    # A user's function may not be safe in threads.
    worth = len(arrays.choice) * model.task.work > _WORTH_A_THREAD
    threads = worker_count(n_jobs) if worth and not isinstance(statistics, Mapping) else 1
    Parallel(threads, require="sharedmem")(map(delayed(replicate), range(draws)))
    tables = [
        compared(keys, name, statistic.x, observed[name], simulated[name], level)
        for name, (statistic, _) in measures.items()
    ]
    settings = {
        "model": repr(model),
        "source": source.name,
        "mode": "playing by itself" if playing else "one step ahead",
        "environment": repr(environment) if playing else None,
        "by": list(keys),
        "labels": {name: [x.label, x.x_label] for name, (x, _) in measures.items()},
        "draws": draws,
        "level": level,
        "seed": int(seed),
    }
    return Predictive(
        model, model.task, pd.concat(tables, ignore_index=True), source.notes, settings
    )


def _truth(replay: Replay, means: Any, environment: Environment | None) -> Deal | None:
    found = partial(known_payoffs, replay.table, replay.packed, replay.model.task)
    if means is None:
        return found() or found(environment)
    if (deal := found(means)) is None:
        raise InputError(
            "means does not tell what each block paid. Give a bandit with set landscapes, and "
            "trials with a landscape column that names them."
        )
    return deal


def _groups(replay: Replay, by: list[Any]) -> tuple[Integers, pd.DataFrame]:
    """Each packed row's group, and the groups' labels."""
    cells = Cells(replay.table, "the trials")
    levels = {(column := cells.require(name, "by")): cells.labels(column) for name in by}
    codes = combine([np.zeros(len(cells.frame), np.int64), *(x for x, _ in levels.values())])
    firsts = first_rows(codes)
    keys = {name: labels.take(part[firsts]) for name, (part, labels) in levels.items()}
    return codes[replay.packed.order], pd.DataFrame(keys, range(len(firsts)))


def _favourite(replay: Replay, theta: Floats) -> tuple[Integers, Floats]:
    """Each packed row's most probable arm, and its probability."""
    arrays, model = replay.packed.arrays, replay.model
    count = min(len(theta), -(-len(arrays.choice) * len(model.task.arms) // _BATCH_PROBABILITIES))
    parts = []
    for units in np.array_split(np.arange(len(theta)), count):
        found = model.kernel(arrays.of_units(units[0], units[-1] + 1)).probabilities(theta[units])
        parts.append((found.argmax(axis=1), found.max(axis=1)))
    arm, probability = zip(*parts, strict=True)
    return np.concatenate(arm), np.concatenate(probability)


def _chosen(given: Any, real: Behaviour, replay: Replay, playing: bool, favourite: Any) -> Any:
    if not isinstance(given, Mapping) and any(map(callable, as_list(given))):
        raise InputError('Name a statistic of your own, as in statistics={"stay": function}.')
    if isinstance(given, Mapping):
        if not given or not all(map(callable, given.values())):
            raise InputError("statistics is a list of names, or a dict from names to functions.")
        return {str(name): function for name, function in given.items()}
    known = built_in(real, playing, favourite)
    if unknown := [name for name in as_list(given) if name not in known]:
        raise InputError(
            f"{unknown[0]!r} is not among the statistics that this mode, task and means allow: "
            f"{listing(known)}.{did_you_mean(unknown[0], known)}"
        )
    return {name: known[name] for name in as_list(given) or known}


def _measure(
    name: str, statistic: Any, real: Behaviour, replay: Replay, groups: Integers
) -> tuple[Statistic, Callable[[Behaviour], Floats]]:
    """The statistic, and a function that gives it as group × (overall, then each bin)."""
    if not isinstance(statistic, Statistic):
        function, packed = statistic, replay.packed
        example = function(_as_table(replay, real))
        if np.ndim(example) == 0:
            by_row = packed.unpack(groups)
            return Statistic(name, "", np.empty(0), function, function), lambda b: np.array(
                [[function(rows)] for _, rows in _as_table(replay, b).groupby(by_row)], dtype=float
            )
        if np.shape(example) != groups.shape:
            raise InputError(
                f"{name} must return one number, or a value for each row of the trials."
            )
        statistic = by_trial(
            name, real, lambda b: _by_row(function, _as_table(replay, b))[packed.order]
        )
    scored, shape = real.history.scored, (int(groups.max()) + 1, len(statistic.x))

    def measure(behaviour: Behaviour) -> Floats:
        value = statistic.value(behaviour)
        counted = scored & ~np.isnan(value)
        slots = (groups * shape[1] + statistic.bin(behaviour))[counted]
        parts = [
            np.bincount(slots, x, math.prod(shape)).reshape(shape) for x in (value[counted], None)
        ]
        sums, counts = (np.c_[part.sum(axis=1), part] for part in parts)
        return sums / np.where(counts, counts, np.nan)

    return statistic, measure


def _by_row(function: Callable[[pd.DataFrame], Any], table: pd.DataFrame) -> Floats:
    values = function(table)
    if isinstance(values, pd.Series) and not values.index.equals(table.index):
        values = values.reindex(table.index)
    return np.asarray(pd.Series(values).to_numpy(float, na_value=np.nan))


def _as_table(replay: Replay, behaviour: Behaviour) -> pd.DataFrame:
    """The trials with these choices. A reward that a choice one step ahead never got is missing."""
    history, past = behaviour.history, behaviour.past
    columns = {
        "choice": behaviour.task.labels_at(behaviour.choice),
        "reward": np.where(behaviour.choice == history.choice, history.reward, np.nan),
        "previous_choice": behaviour.task.labels_at(past.previous),
        "previous_reward": past.previous_reward,
    }
    return replay.table_with(columns).reset_index(drop=True)
