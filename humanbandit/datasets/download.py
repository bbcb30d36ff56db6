"""Find a public file: in the folder that HUMANBANDIT_DATA names, or else in the download cache."""

import os
from pathlib import Path
from typing import NamedTuple

import pooch

from humanbandit.errors import InputError

HOST = "https://raw.githubusercontent.com"


class Remote(NamedTuple):
    name: str  # within the data folder
    place: str  # repository/commit/path
    sha256: str


def fetch(remote: Remote) -> Path:
    if folder := os.environ.get("HUMANBANDIT_DATA"):
        if not (path := Path(folder).expanduser() / remote.name).is_file():
            raise InputError(
                f"HUMANBANDIT_DATA is set, but there is no {path}. Put {HOST}/{remote.place} "
                "there, or unset the variable to download it."
            )
        return path
    url, path = f"{HOST}/{remote.place}", Path(pooch.os_cache("humanbandit")) / remote.name
    by_hand = f"or save it yourself as {remote.name} in a folder that HUMANBANDIT_DATA names"
    try:
        # pooch downloads to a temporary file, and keeps it only if its checksum is right.
        return Path(pooch.retrieve(url, f"sha256:{remote.sha256}", path.name, path.parent))
    except OSError as error:  # requests' errors are among these
        raise InputError(
            f"Could not download {url} to {path.parent} ({type(error).__name__}). Check the "
            f"connection and try again, {by_hand}."
        ) from error
    except ValueError as error:
        raise InputError(
            f"{url} arrived with the wrong checksum, so it was discarded. Try again, {by_hand}."
        ) from error
