"""The regret of a model, over more trials than would fit in a table."""

from functools import lru_cache
from threading import get_ident
from typing import Any

import numpy as np
import pandas as pd

from humanbandit.arguments import whole_number, worker_count
from humanbandit.designs import numbered
from humanbandit.engine.loop import Floats
from humanbandit.environments import Environment
from humanbandit.errors import InputError
from humanbandit.game import Game, check_players, count_players, players_ranges
from humanbandit.models.model import Model
from humanbandit.models.tables import check_conditions
from humanbandit.progress import progress_bar
from humanbandit.theory.guarantees import bounds_for
from humanbandit.theory.result import TAKEN, Regret
from humanbandit.theory.tally import as_table, checkpoints, tally
from humanbandit.threads import threads
from humanbandit.trials.parse import MAX_BLOCK

_BATCH_WORK = 4_000_000  # trials × Task.work: its arrays then stay in the cache


def simulate_regret(
    model: Model,
    environment: Environment,
    params: Any = None,
    *,
    trials: int,
    blocks: int = 100,
    subjects: int | None = None,
    seed: int = 0,
    n_jobs: int = -1,
    progress: bool = True,
) -> Regret:
    """Let a model play, and keep only its regret.

    Parameters
    ----------
    model, environment
        Who plays, and what.
    params
        One set of values, a parameter table or a fit, unless the model has no parameters. With a
        fit, this projects each participant to a longer horizon or another landscape.
    trials, blocks
        The horizon, and the number of runs for each row of parameters.
    subjects
        How many players share one set of values; by default, one.
    seed, n_jobs
        The seed alone decides the result, whatever the number of threads.
    progress
        Whether to show a progress bar in a terminal or a notebook.
    """
    check_players(model, environment)
    theta, units = model.values({} if params is None else getattr(params, "params", params))
    trials, blocks = whole_number(trials, "trials"), whole_number(blocks, "blocks")
    if trials > MAX_BLOCK:
        raise InputError(f"trials is {trials:,}. Give at most {MAX_BLOCK:,}.")
    n_units = count_players(units, subjects)
    points, seed = checkpoints(trials, n_units * blocks), whole_number(seed, "seed", least=0)
    if units is None:
        units, theta = numbered(n_units), theta.repeat(n_units, axis=0)
    check_conditions(units, TAKEN)

    room = max(1, _BATCH_WORK // (trials * model.task.work))
    at_once, people = (blocks if model.task.carry_over else room), max(1, room // blocks)
    batches = [(a, b) for a in range(0, n_units, people) for b in range(0, blocks, at_once)]

    ranges = players_ranges(model, environment, params, n_units)

    # Asking for new memory takes a quarter as long as playing in it, so games are reused.
    @lru_cache(2 * worker_count(n_jobs))
    def game_for(thread: int, ends: tuple[float, ...], n_blocks: int) -> Game:
        return Game.of_size(model, environment, np.reshape(ends, (-1, 2)), n_blocks, trials)

    def run(unit: int, block: int) -> Floats:
        rng = np.random.Generator(np.random.SFC64([seed, unit, block]))  # numpy's fastest
        rows, ends = theta[unit : unit + people], tuple(ranges[unit : unit + people].ravel())
        game = game_for(get_ident(), ends, min(at_once, blocks - block))
        return tally(game.arrays, ~game.arrays.scored, game.play(rows, rng), points)

    parts = []
    with progress_bar("Playing", len(batches), progress) as bar, threads(n_jobs) as pool:
        for part in pool.map(run, *zip(*batches, strict=True)):
            parts.append(part)
            bar.advance()
    labels = units.to_frame(index=False).merge(
        pd.Series(range(1, blocks + 1), name="block"), "cross"
    )
    settings = {
        "player": type(model).__name__,
        "model": repr(model),
        "environment": repr(environment),
        "arms": len(model.task.arms),
        "checkpoints": points.tolist(),
        "seed": seed,
    }
    table = as_table(labels, np.concatenate(parts))
    return Regret(table, bounds_for(model, theta, environment, points), settings)
