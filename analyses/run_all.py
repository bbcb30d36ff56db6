"""Run every analysis, and keep what each prints in out/analyses."""

import subprocess
import sys
import time
from pathlib import Path

here = Path(__file__).resolve()
out = here.parents[1] / "out/analyses"
out.mkdir(parents=True, exist_ok=True)

failed = []
for script in sorted(set(here.parent.glob("*.py")) - {here}):
    start = time.perf_counter()
    with (out / f"{script.stem}.txt").open("wb") as log:
        done = subprocess.run([sys.executable, script], stdout=log, stderr=log, cwd=here.parents[1])
    print(
        f"{script.name:<28}{time.perf_counter() - start:6.0f} s",
        *["failed"] * bool(done.returncode),
        flush=True,
    )
    failed += [script.name] * bool(done.returncode)
sys.exit(f"See {out} for why these failed: {', '.join(failed)}" if failed else 0)
