"""Simulated studies of awkward shapes. Each is given at ten times its usual size."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

import humanbandit as hb
from humanbandit.models.catalog import MODELS

UCL = {"mu0": 45, "var0": 100, "gamma": 0.1}


@dataclass(frozen=True)
class Shape:
    model_name: str
    arms: tuple[int, ...]  # their number, or a grid's sides
    typical: dict[str, float]
    subjects: int
    blocks: int
    trials: int
    uneven: bool = False

    def tenth(self) -> "Shape":
        if self.trials > 1000:
            return replace(self, trials=self.trials // 10)
        return replace(self, subjects=self.subjects // 10)

    @property
    def model(self) -> hb.Model:
        arms = hb.grid(*self.arms) if len(self.arms) > 1 else range(*self.arms)
        return MODELS[self.model_name](hb.Task(arms, noise_sd=4, reward_range=(0, 100)))

    @property
    def means(self) -> pd.DataFrame:
        return pd.DataFrame(np.random.default_rng(0).normal(50, 10, (40, np.prod(self.arms))))

    @property
    def params(self) -> pd.DataFrame:
        spread = np.random.default_rng(1).lognormal(0, 0.3, (self.subjects, len(self.typical)))
        return pd.Series(self.typical).to_numpy() * pd.DataFrame(spread, columns=list(self.typical))

    @property
    def design(self) -> pd.DataFrame:
        """If uneven, participants have from one block to all of them, and most have few."""
        plan = hb.design(subjects=self.subjects, blocks=self.blocks, trials=self.trials)
        number = plan["subject"].astype(int) - 1
        most = self.blocks ** ((number % 10 / 9) ** 2) if self.uneven else self.blocks
        return plan.assign(subject=number)[plan["block"] <= most]

    def play(self) -> pd.DataFrame:
        bandit = hb.GaussianBandit(self.means, 4)
        return hb.simulate(self.model, bandit, self.params, design=self.design, seed=0)


SHAPES = {
    "delta": Shape("delta", (2,), {"alpha": 0.2, "beta": 0.1}, 5000, 2, 50),
    "2 arms": Shape("ucl", (2,), UCL, 5000, 10, 10),
    "900 arms": Shape("ucl", (30, 30), UCL | {"lam": 3}, 20, 3, 30),
    "one block": Shape("ucl", (5, 5), UCL | {"lam": 3}, 5, 1, 5000),
    "uneven": Shape("ucl", (4, 4), UCL | {"lam": 2}, 200, 200, 15, uneven=True),
}
