"""Draw the README's figure, from the demo's simulated participants."""

from pathlib import Path

import humanbandit as hb
from humanbandit import demo

shown = ["reward", "switch_rate", "distance"]
check = hb.posterior_predictive(
    demo.fit_demo(), demo.trials(), environment=demo.bandit(), statistics=shown
)
check.plot()[0].figure.savefig(Path(__file__).parents[1] / "docs/predictive.png", dpi=110)
