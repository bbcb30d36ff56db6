"""Run a study in pieces, on any workers, and keep each finished piece."""

import hashlib
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

from humanbandit import __version__
from humanbandit.arguments import worker_count
from humanbandit.engine.compiler import describe
from humanbandit.errors import InputError
from humanbandit.files import PathLike, replacing
from humanbandit.progress import progress_bar
from humanbandit.task import Task

MAX_PIECES = 1_000_000
_WORTH_PROCESSES = 40_000_000  # trials × Task.work, in maximum-likelihood fits

Piece = Callable[[], pd.DataFrame]


@dataclass(frozen=True)
class Workers:
    """Where a study runs, and where it keeps its pieces. Neither changes its result."""

    n_jobs: int
    client: Any
    folder: PathLike | None
    progress: bool

    def run(self, pieces: Sequence[Piece], study: object, work: float = np.inf) -> pd.DataFrame:
        """The pieces' tables, in order. `study` is everything that they depend on."""
        if self.client is not None and not hasattr(self.client, "submit"):
            raise InputError("client is a dask.distributed.Client, as in Client(cluster).")
        store = None if self.folder is None else _Store(Path(self.folder).expanduser(), study)
        done = store.read() if store else {}
        todo = [k for k in range(len(pieces)) if k not in done]
        results = self._on_dask(pieces, todo) if self.client else self._here(pieces, todo, work)
        with (
            progress_bar("Simulating and fitting", len(todo), self.progress) as bar,
            closing(results),
        ):
            for k, table in results:
                done[k] = table
                if store:
                    store.write(k, table)
                bar.advance()
        return pd.concat([done[k] for k in range(len(pieces))], ignore_index=True)

    def _here(self, pieces: Sequence[Piece], todo: list[int], work: float) -> Any:
        # Threads start at once, but take turns at the Python between compiled calls.
        prefer = "processes" if work > _WORTH_PROCESSES else "threads"
        count = max(1, min(worker_count(self.n_jobs), len(todo)))
        pool = Parallel(count, prefer=prefer, return_as="generator_unordered", max_nbytes=None)
        with threadpool_limits(1, user_api="blas"):
            yield from pool(delayed(_numbered)(k, pieces[k]) for k in todo)

    def _on_dask(self, pieces: Sequence[Piece], todo: list[int]) -> Any:
        from distributed import as_completed

        futures = [self.client.submit(_numbered, k, pieces[k], pure=False) for k in todo]
        try:
            yield from (future.result() for future in as_completed(futures))
        finally:
            self.client.cancel(futures)


def _numbered(k: int, piece: Piece) -> tuple[int, pd.DataFrame]:
    with threadpool_limits(1, user_api="blas"):  # the number of threads changes its rounding
        return k, piece()


def check_count(n_pieces: int) -> None:
    if n_pieces > MAX_PIECES:
        raise InputError(f"That is {n_pieces:,} pieces of work. Ask for at most {MAX_PIECES:,}.")


def seed_for(seed: int, *place: int) -> int:
    """An independent seed for each place in a study."""
    return int(np.random.SeedSequence(seed, spawn_key=place).generate_state(1, np.uint64)[0])


def piece_files(folder: Path) -> dict[int, Path]:
    found = ((re.fullmatch(r"piece-(\d+)\.parquet", x.name), x) for x in folder.glob("piece-*"))
    return {int(match[1]): path for match, path in found if match}


class _Store:
    def __init__(self, folder: Path, study: object) -> None:
        text = "\n".join([__version__, *_fingerprint(study)])
        self._folder, self._study = folder, hashlib.sha256(text.encode()).hexdigest()

    def read(self) -> dict[int, pd.DataFrame]:
        self._folder.mkdir(parents=True, exist_ok=True)
        tables = {}
        for k, path in piece_files(self._folder).items():
            try:
                tables[k] = pd.read_parquet(path)
            except (OSError, ValueError):
                raise InputError(
                    f"{path} is damaged. Delete it, and it will be run again."
                ) from None
            if tables[k].attrs != {"study": self._study, "piece": k}:
                raise InputError(
                    f"{path} belongs to a different study: the model, bandit, design, options, "
                    "seed or version differ. Choose another folder, or empty this one."
                )
            tables[k].attrs = {}
        return tables

    def write(self, k: int, table: pd.DataFrame) -> None:
        table = table.copy(deep=False)
        table.attrs = {"study": self._study, "piece": k}
        with replacing(self._folder / f"piece-{k:06}.parquet") as temporary:
            table.to_parquet(temporary)


def _fingerprint(value: Any) -> Iterator[str]:
    """Text that is the same in every process, and changes with any value or step of a model."""
    if isinstance(value, pd.DataFrame | pd.Series | pd.Index):
        table = pd.DataFrame(value)
        hashes = pd.util.hash_pandas_object(
            table.astype(dict.fromkeys(table.select_dtypes(object), str))
        )
        levels = [list(kind.categories) for kind in table.dtypes if kind == "category"]
        yield from describe((table.index.names, list(table), levels, hashes.to_numpy()), set())
    elif isinstance(value, Task):
        yield repr(value.to_dict())
    elif isinstance(value, Mapping):
        yield from _fingerprint(sorted(value.items(), key=lambda item: str(item[0])))
    elif isinstance(value, list | tuple | set):
        yield f"({len(value)})"
        for item in sorted(value) if isinstance(value, set) else value:
            yield from _fingerprint(item)
    elif type(value).__module__.startswith("scipy.stats"):
        yield repr(value.logpdf(np.geomspace(1e-3, 1e3, 13) * [[-1], [1]]).tolist())
    elif hasattr(value, "__dict__") and not callable(value):
        yield type(value).__name__
        yield from _fingerprint(vars(value))
    else:
        yield from describe(value, set())
