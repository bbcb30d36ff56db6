"""Let a model play a bandit."""

import numpy as np
import pandas as pd

from humanbandit.arguments import whole_number
from humanbandit.engine.loop import Floats, Integers, World
from humanbandit.environments import GaussianBandit
from humanbandit.errors import InputError
from humanbandit.models.model import Model
from humanbandit.models.tables import Theta
from humanbandit.task import Task
from humanbandit.trials.pack import TrialArrays, reward_span

MAX_TRIALS = 20_000_000  # about 3 GB


def simulate(
    model: Model,
    environment: GaussianBandit,
    params: Theta,
    *,
    subjects: int | None = None,
    blocks: int = 1,
    trials: int,
    seed: int | None = None,
) -> pd.DataFrame:
    """Simulate participants, and return their trials table.

    Parameters
    ----------
    model, environment
        Who plays, and what. Each participant gets the landscapes in a random order, one for each
        block, and sees none again before seeing them all.
    params
        A parameter table, such as `fit.params`, or one set of values that everyone shares.
    subjects
        How many participants share one set of values; by default, one.
    blocks, trials
        The number of blocks for each row of parameters, and of trials in each block.
    seed
        The same seed gives the same trials. Without one, every call differs.

    Returns
    -------
    DataFrame
        The standard columns, any conditions in the index of `params`, and `landscape`.
    """
    if not isinstance(environment, GaussianBandit):
        raise InputError("The second argument is the bandit, as in GaussianBandit([0, 1]).")
    if not isinstance(model, Model):
        raise InputError("The first argument is the model, as in SoftmaxUCL(task) or fit.model.")
    theta, units = model.values(params)
    if units is not None and subjects not in (None, units.unique("subject").size):
        raise InputError("The parameter table already lists the participants. Leave out subjects.")
    n_units = whole_number(1 if subjects is None else subjects, "subjects")
    n_units = n_units if units is None else len(units)
    blocks, trials = whole_number(blocks, "blocks"), whole_number(trials, "trials")
    if (n_rows := n_units * blocks * trials) > MAX_TRIALS:
        raise InputError(f"That is {n_rows:,} trials. Simulate at most {MAX_TRIALS:,} at a time.")
    if units is None:
        units = pd.Index(np.arange(1, n_units + 1), name="subject").astype(str)
        theta = theta.repeat(n_units, axis=0)

    keys = units.to_frame(index=False)
    if held := [name for name in keys if name in model.held]:
        raise InputError(
            f"{held[0]} is given as a condition, but is a parameter that the model holds. "
            f'Rename it or leave it out, or make the model with free=["{held[0]}"].'
        )

    rng = np.random.default_rng(None if seed is None else whole_number(seed, "seed", least=0))
    task, means = model.task, environment.means_on(model.task)
    landscape = _deal(len(means), n_units, blocks, rng).repeat(trials)
    noise_sds = environment.noise_on(task), _told_noise_sd(task)
    world = World(means, *noise_sds, landscape, rng.random(n_rows), rng.standard_normal(n_rows))
    span = reward_span(np.array([task.reward_range or (means.min(), means.max())]))[0]
    arrays = _blank_trials(len(task.arms), n_units, blocks, trials, span)
    if "horizon" in keys:
        arrays.horizon[:] = _announced(keys["horizon"], trials).repeat(blocks)
    model.kernel(arrays).play(theta, world)

    # A participant's conditions carry on each other's block numbers, so that none repeats.
    earlier_blocks = blocks * keys.groupby("subject").cumcount().to_numpy()
    keys = keys.take(np.arange(n_units).repeat(blocks * trials))
    columns = {
        "subject": keys.pop("subject").array,
        "block": np.add.outer(earlier_blocks, np.arange(1, blocks + 1)).repeat(trials),
        "trial": np.tile(np.arange(1, trials + 1), n_units * blocks),
        "choice": task.arms.index.array.take(arrays.choice),
        "reward": arrays.reward,
        "forced": np.zeros(n_rows, dtype=bool),
        "landscape": environment.means.index.to_flat_index().array.take(landscape),
    }
    if taken := [name for name in keys if name in columns]:
        raise InputError(f"The simulated trials have their own {taken[0]}. Rename that condition.")
    return pd.DataFrame(columns | {name: keys[name].array for name in keys}, copy=False)


def _deal(n_landscapes: int, n_units: int, blocks: int, rng: np.random.Generator) -> Integers:
    """Units × blocks of landscape numbers, dealt from shuffled decks."""
    if n_landscapes > 50 * blocks:  # shuffling whole decks would cost more than the play
        return np.array([rng.choice(n_landscapes, blocks, replace=False) for _ in range(n_units)])
    decks = np.tile(np.arange(n_landscapes), (n_units, -(-blocks // n_landscapes), 1))
    return rng.permuted(decks, axis=2).reshape(n_units, -1)[:, :blocks]


def _announced(horizon: pd.Series, trials: int) -> Floats:
    """A condition called horizon, which the likelihood will read as the announced length."""
    lengths: Floats = pd.to_numeric(horizon, errors="coerce").to_numpy(float)
    if (bad := ~(np.isfinite(lengths) & (lengths >= trials))).any():
        raise InputError(
            f"The parameter table has horizon {horizon[bad].iloc[0]}, but blocks have {trials} "
            "trials. Simulate each horizon with its own number of trials, or rename the condition."
        )
    return lengths


def _told_noise_sd(task: Task) -> Floats:
    if columns := [setting for setting in task.noise_by_arm if isinstance(setting, str)]:
        raise InputError(
            f"The task reads its noise_sd from the column {columns[0]!r}, which simulated trials "
            "lack. Simulate with a task whose noise_sd is given in numbers."
        )
    return np.array(task.noise_by_arm)


def _blank_trials(n_arms: int, n_units: int, blocks: int, trials: int, span: float) -> TrialArrays:
    n_blocks, n_rows = n_units * blocks, n_units * blocks * trials
    return TrialArrays(
        unit_blocks=np.arange(0, n_blocks + 1, blocks),
        reward_span=np.full(n_units, span),
        block_rows=np.arange(0, n_rows + 1, trials),
        horizon=np.full(n_blocks, float(trials)),
        menu_starts=np.array([0, n_arms]),
        menu_arms=np.arange(n_arms),
        menu=np.zeros(n_rows, dtype=np.int64),
        choice=np.empty(n_rows, dtype=np.int64),
        position=np.empty(n_rows, dtype=np.int64),
        reward=np.empty(n_rows),
        noise_sd=np.empty(n_rows),
        scored=np.zeros(n_rows, dtype=bool),
    )
