"""The options that commands share. They have the API's names."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter, Token


def _items(kind: Any, tokens: Sequence[Token]) -> list[str]:
    return [item.strip() for token in tokens for item in token.value.split(",")]


_LIST = Parameter(converter=_items, allow_leading_hyphen=True, json_list=False, metavar="A,B")
Items = Annotated[list[str] | None, _LIST]
Pairs = Annotated[Items, Parameter(metavar="NAME=VALUE")]
Design = Annotated[
    Path | None,
    Parameter(help="A trials table whose design to play, in place of the sizes."),
]
Out = Annotated[Path | None, Parameter(alias="-o")]


@Parameter(name="*", group="Columns of the log")
@dataclass(kw_only=True)
class Columns:
    subject: str | None = None
    "The participant's ID."
    block: Items = None
    "The columns that together name a bandit problem, or none for one block each."
    trial: str | None = None
    "The number that orders a block's trials."
    choice: Items = None
    "The chosen arm's label, or a column for each coordinate."
    reward: Items = None
    "Empty where there was no feedback. Two columns are a gain and a loss."
    forced: str | None = None
    "True where the choice was instructed, or how many trials are at the start of each block."
    scored: str | None = None
    "False where a choice is left out of the likelihood."
    horizon: str | None = None
    "The block's announced number of trials."
    offered: Items = None
    "The arms on offer."
    missed: Items = None
    "The codes that the choice column holds on a missed trial."
    sides: Pairs = None
    "If the choice names a side, the column with the arm on each, as in 0=arm_left,1=arm_right."
    recode: Pairs = None
    "The arm for each key, as in f=1,j=2."
    keys: Literal["first", "last"] | None = None
    "Which key counts, where the choice is a list of several."
    means: Items = None
    "The columns with the arms' true means."
    table: str | None = None
    "The sheet, MATLAB variable or JSON list that holds the trials."
    subject_pattern: str | None = None
    "A regular expression whose first group finds the ID in each file's name."
    where: Annotated[list[str] | None, Parameter(metavar="COLUMN=VALUES")] = None
    "Read only some rows, as in context=spatial, group=a,b or round=1..9. Can be repeated."


@Parameter(name="*", group="Task")
@dataclass(kw_only=True)
class TaskOptions:
    arms: Items = None
    "The labels of all the arms, chosen or not."
    grid: Annotated[str | None, Parameter(metavar="8x8")] = None
    "Arms on a grid, with coordinates that count from 0."
    coordinates: Path | None = None
    "A CSV file with the arms' labels in its first column, and coordinates in the rest."
    distance: Path | None = None
    "A CSV matrix of distances between arms, with their labels in its header and first column."
    correlation: Path | None = None
    "A CSV matrix of prior correlations, laid out the same way."
    noise_sd: Items = None
    "The noise that participants expect: a number or a column, or one by arm, as in 1=0,2=sd2."
    reward_range: Annotated[Items, Parameter(metavar="LOW,HIGH")] = None
    "The lowest and highest reward."
    prior_mean: Items = None
    "Known prior means, written as --noise-sd is. In 1=none,2=0, arm 1 keeps the model's own."
    prior_var: Items = None
    "Known prior variances, written the same way."
    carry_over: Annotated[str | None, Parameter(metavar="true|COLUMN")] = None
    "Whether beliefs carry over between blocks."

    def files(self) -> list[Path | None]:
        return [self.coordinates, self.distance, self.correlation]


@Parameter(name="*", group="Model")
@dataclass(kw_only=True)
class ModelOptions:
    model: str = "ucl"
    "A built-in model, and options after +, as in ucl, delta+alpha_loss or probit+strategy=ucb."
    kernel: str | None = None
    "exponential, matern32, matern52 or squared_exponential."
    fixed: Pairs = None
    "Parameters to hold, as in mu0=50,lam=2."
    free: Items = None
    "Parameters to fit that are otherwise held, such as c, noise_sd or v0."
    bounds: Pairs = None
    "Limits in place of the defaults, as in lam=0.1..20."
    extras: Items = None
    "Any of lapse, stickiness, distance_cost and choice_kernel."


@Parameter(name="*", group="Maximum likelihood")
@dataclass(kw_only=True)
class MLEOptions:
    by: Items = None
    "Columns whose conditions are fitted apart."
    priors: Literal["default", "none"] | None = None
    "The default priors make a fit maximum a posteriori. Unless told, only --held-out has them."
    starts: int | None = None
    "Local searches for each participant."


@Parameter(name="*", group="Hierarchical fits")
@dataclass(kw_only=True)
class GroupOptions:
    formula: Annotated[list[str] | None, Parameter(metavar="TERMS", json_list=False)] = None
    "As in '1 + group', or 'lam ~ context' for one parameter. Can be repeated."
    participants: Path | None = None
    "A CSV file with a subject column, and groups or scores for the formula."
    reference: Pairs = None
    "The levels that effects are measured from, as in group=control."
    shared: Items = None
    "Parameters that do not differ between participants."
    random_slopes: Annotated[bool, Parameter(negative="--no-random-slopes")] = True
    "Whether effects within participants differ between them."
    correlated: bool = False
    "Let different parameters be correlated across participants."
    prior: Annotated[list[str] | None, Parameter(metavar="NAME.PART=VALUE")] = None
    "As in lam.mean=0.5,1.5 or lam.sd=1 or alpha.link=probit. Can be repeated."
    chains: int = 4
    "Markov chains."
    draws: int = 1000
    "Draws to keep from each chain."
    max_thin: int = 32
    "The most iterations to run for each draw, while the chains have not converged."


@Parameter(name="*", group="Bandit")
@dataclass(kw_only=True)
class BanditKind:
    environment: Literal["gaussian", "bernoulli", "payoffs", "gp", "restless", "adversary"] = (
        "gaussian"
    )
    "The kind of bandit."
    true_noise_sd: Items = None
    "The bandit's noise, if it is not the task's --noise-sd."
    settings: Pairs = None
    "gp takes mean, variance, lam, kernel; restless centre, decay, diffusion; adversary rate."


@Parameter(name="*", group="Bandit")
@dataclass(kw_only=True)
class BanditOptions(BanditKind):
    means: Items = None
    "The arms' means, probabilities or payoffs: numbers, or a CSV file with the arms as its header."
