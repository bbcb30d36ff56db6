"""Where each public study's files are, and what their columns mean."""

import json
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from humanbandit.arms import grid
from humanbandit.datasets.download import Remote, fetch
from humanbandit.environments import Environment, GaussianBandit, PayoffTable
from humanbandit.logs.read import read_trials
from humanbandit.task import Task


class Dataset(NamedTuple):
    trials: pd.DataFrame
    task: Task
    environment: Environment | None  # whose landscapes the trials name
    citation: str


_WU = "charleywu/cognitivemaps/75b6c57dbc19f98f40d9acca518e1e9a51c3fc75"
_GERSHMAN = "sjgershm/exploration/fcdc026528228db61c85e59e2c9fb865db08c699"
_HBAYESDM = "CCS-Lab/hBayesDM/9cbe245f3c812e2eb2d259821f80a65ff4007988/commons/extdata"

# Each file's folder in its repository, and its SHA-256.
FILES = {
    "wu2020/full.csv": (
        f"{_WU}/experimentData",
        "13dd29261956d3d2e45558e9f60b439d8d980971e1467763105680d6690c908f",
    ),
    "wu2020/roughEnvironment.json": (
        f"{_WU}/experiment",
        "cca528a5530a48cf49da0cf7ffbd62efbf0ae4354e9e2c586619b5e3a542b00f",
    ),
    "wu2020/smoothEnvironment.json": (
        f"{_WU}/experiment",
        "38b31a84e6d30570a9e83ae839813fea6b82e14b370ddb4d75455080eb907891",
    ),
    "gershman2018/data1.csv": (
        _GERSHMAN,
        "e84d9a294f1119913f0f4ae781b5f18b3c361193d8825746cb7e232a65e943ef",
    ),
    "gershman2018/data2.csv": (
        _GERSHMAN,
        "577ae6c97ba8377006e9e32cad3f590712be04016dfe64b0c696e0e9ab8a46e2",
    ),
    "gershman2019/data.csv": (
        "sjgershm/exploration_uncertainty/7a3c63e0deefd1d210a76d655c0dee6e2566fde7",
        "5b1c73d0e6221b0568533903e245ad9c9ae072d2aa19e302deef95d77999178c",
    ),
    "tomov2020/data.csv": (
        "tomov/Exploration-Data-Analysis/a424d28681bff215cbcf52dccea4f3c676154f75",
        "89ab1ebee402ed7ef2ed2c79d525096539acb0a5464d7b1c5fe796b3c6a709ed",
    ),
    "horizon/exp1.csv": (
        "marcelbinz/CENTaUR/c765028d40191967cd7bfc7eab37e58cefbdf847/HorizonTask/data",
        "3e22bb89557cfe324ddb605abfe17b05a590ce6d646d1a94a178099a99cb5e33",
    ),
    "bahrami2020/DataAllSubjectsRewards.csv": (
        "linahourieh/deep-learning-osf/0375eaaa4844322cc4e209c0b6ae5694836b8712",
        "48eabda613efc3d3c6466bc47c2f8def3b4432aec309381078efc6397ba03e3f",
    ),
    "hbayesdm/bandit2arm_exampleData.txt": (
        _HBAYESDM,
        "235fc021bb7e51e2ef9b1fda5b38de5dd922739459d899c31268d0c3f26b4b5a",
    ),
    "hbayesdm/bandit4arm_exampleData.txt": (
        _HBAYESDM,
        "eddd323b9135ccbf9183b76851bef56a26fc42440f3549fb9fb9638b5d16308b",
    ),
    "hbayesdm/bandit4arm2_exampleData.txt": (
        _HBAYESDM,
        "e0b302554e91665bd2da3c3bdee2c12001cf27d2725b3902c76312dbbc38bb5b",
    ),
    "cpm/bandit_small.csv": (
        "DevComPsy/cpm/c7dca71de9c22fc7ffe43f852d9f7edecfd76035/cpm/datasets/data",
        "0e628246d1596755e645c4c2d18b029b9bcb3c5f78dbdc68714450aebe96de64",
    ),
}


def _path(name: str) -> Any:
    folder, sha256 = FILES[name]
    return fetch(Remote(name, f"{folder}/{name.partition('/')[2]}", sha256))


def wu2020() -> Dataset:
    """The file's worker IDs, times, ages, genders and free text are not read."""
    contexts, kinds = {"grid": "spatial", "gabor": "conceptual"}, ["rough", "smooth"]
    wanted = [f"{prefix}_{x}" for prefix in contexts for x in ("assignmentID", "experimentData")]
    people = pd.read_csv(_path("wu2020/full.csv"), usecols=["id", "environment", *wanted])
    rows = []
    for person in people.dropna(subset=wanted[::2]).to_dict("records"):  # as the paper does
        for prefix, context in contexts.items():
            data = json.loads(person[f"{prefix}_experimentData"])
            for k, landscape in enumerate(data["envOrder"]):
                place = person["id"], context, kinds[person["environment"]], k + 1, landscape
                clicks = zip(*(data[f"{axis}collect"][k] for axis in "xyz"), strict=True)
                rows += [(*place, trial, *click) for trial, click in enumerate(clicks, 1)]
    columns = ["id", "context", "environment", "round", "landscape", "trial", "x", "y", "z"]
    log = pd.DataFrame(rows, columns=columns).eval("scored = round <= 9")  # 10 is a bonus round
    task = Task(grid(8, 8), noise_sd=2)  # repeated pulls of a tile have sd 2.03
    trials = read_trials(log, block=["context", "round"], choice=["x", "y"], reward="z", arms=task)

    means = {}
    for kind in kinds:
        landscapes = json.loads(_path(f"wu2020/{kind}Environment.json").read_bytes())
        for number, tiles in landscapes.items():
            means[kind, int(number)] = {t["x1"] + 8 * t["x2"]: 100 * t["y"] for t in tiles.values()}
    table = pd.DataFrame.from_dict(means, "index").rename_axis(["environment", "landscape"])
    return Dataset(
        trials,
        task,
        GaussianBandit(table.sort_index(), noise_sd=2),
        "Wu, Schulz, Garvert, Meder and Schuck (2020). Similarities and differences in spatial and "
        "non-spatial cognitive maps. PLOS Computational Biology, 16, e1008149.",
    )


def _logged(trials: pd.DataFrame, task: Task, noise_sd: Any, citation: str) -> Dataset:
    """With each block's logged means as a landscape. `noise_sd` may name a column for each arm."""
    trials = trials.assign(landscape=trials.groupby(["subject", "block"], sort=False).ngroup())
    blocks = trials.drop_duplicates("landscape").set_index("landscape")
    means = blocks[[f"mean_{arm}" for arm in task.labels]].set_axis(task.labels, axis=1)
    if isinstance(noise_sd, list):
        noise_sd = blocks[noise_sd].set_axis(task.labels, axis=1)
    return Dataset(trials, task, GaussianBandit(means, noise_sd), citation)


def gershman2018(study: int) -> Dataset:
    """The paper's learner takes the noise variance to be 10, though the logged noise has sd 1."""
    trials = read_trials(_path(f"gershman2018/data{study}.csv"), means=["mu1", "mu2"])
    known = {1: None, 2: 0} if study == 1 else None  # arm 2 always pays 0
    return _logged(
        trials,
        Task([1, 2], noise_sd=10**0.5, prior_mean=known, prior_var=known),
        {1: 1, 2: 0} if study == 1 else 1,
        "Gershman (2018). Deconstructing the human algorithms for exploration. "
        "Cognition, 173, 34–42.",
    )


def _safe_and_risky(name: str, risky_sd: float, citation: str) -> Dataset:
    """`cond` 1 to 4 is risky–safe, safe–risky, risky–risky and safe–safe."""
    trials = read_trials(_path(name), means=["mu1", "mu2"])
    trials["sd1"], trials["sd2"] = (risky_sd * trials["cond"].isin(x) for x in ([1, 3], [2, 3]))
    return _logged(trials, Task([1, 2], noise_sd={1: "sd1", 2: "sd2"}), ["sd1", "sd2"], citation)


def gershman2019() -> Dataset:
    citation = "Gershman (2019). Uncertainty and exploration. Decision, 6, 277–286."
    return _safe_and_risky("gershman2019/data.csv", 6.0, citation)


def tomov2020() -> Dataset:
    return _safe_and_risky(
        "tomov2020/data.csv",
        4.0,
        "Tomov, Truong, Hundia and Gershman (2020). Dissociable neural correlates of uncertainty "
        "underlie different exploration strategies. Nature Communications, 11, 2371.",
    )


def horizon() -> Dataset:
    trials = read_trials(_path("horizon/exp1.csv"), means=["expected_reward0", "expected_reward1"])
    return _logged(
        trials.drop(columns=""),  # the file's row numbers
        Task([0, 1], noise_sd=8, reward_range=(0, 100)),
        8,
        "The task of Wilson, Geana, White, Ludvig and Cohen (2014), Humans use directed and random "
        "exploration to solve the explore–exploit dilemma, Journal of Experimental Psychology: "
        "General, 143, 2074–2081. Data as shared by Binz and Schulz in marcelbinz/CENTaUR.",
    )


def bahrami2020() -> Dataset:
    trials = read_trials(_path("bahrami2020/DataAllSubjectsRewards.csv"), reward="reward")
    trials["landscape"] = np.unique(trials["payoff_structure"], return_inverse=True)[1]
    payoffs = trials.groupby(["landscape", "trial"])[[f"reward_{arm}" for arm in "1234"]].first()
    return Dataset(
        trials,
        Task([1, 2, 3, 4], noise_sd=4, reward_range=(0, 100)),  # the noise of Daw et al. (2006)
        PayoffTable([table.to_numpy() for _, table in payoffs.groupby("landscape")]),
        "Bahrami and Navajas (2020). 4 Arm Bandit Task Dataset. OSF.",
    )


def hbayesdm(example: str) -> Dataset:
    trials = read_trials(_path(f"hbayesdm/{example}_exampleData.txt"))
    arms, ends = range(1, int(example[6]) + 1), (0, 100) if example == "bandit4arm2" else (-1, 1)
    return Dataset(
        trials,
        Task(arms, reward_range=ends),
        None,
        "Example data from hBayesDM: Ahn, Haines and Zhang (2017). Revealing neurocomputational "
        "mechanisms of reinforcement learning and decision-making with the hBayesDM package. "
        "Computational Psychiatry, 1, 24–57.",
    )


def cpm() -> Dataset:
    trials = read_trials(
        _path("cpm/bandit_small.csv"), reward="feedback", sides={0: "arm_left", 1: "arm_right"}
    )
    task = Task([1, 2, 3, 4], reward_range=(0, 1))
    return Dataset(trials, task, None, "Example data from the cpm toolbox, DevComPsy/cpm.")
