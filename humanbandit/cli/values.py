"""Parse the text of one option: numbers, ranges and name=value pairs."""

from collections.abc import Sequence
from typing import Any

from humanbandit.errors import InputError
from humanbandit.labels import as_number


def number(text: str, option: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise InputError(f"{option} has {text!r} where it needs a number.") from None


def pairs(items: Sequence[str] | None, option: str) -> dict[str, str]:
    found: dict[str, str] = {}
    for item in items or ():
        name, equals, value = map(str.strip, item.partition("="))
        if not equals:
            raise InputError(f"{option} has {item!r}. Write each item as name=value.")
        if name in found:
            raise InputError(f"{option} names {name} twice. Give it once.")
        found[name] = value
    return found


def numbers_by_name(items: Sequence[str] | None, option: str) -> dict[str, float]:
    return {name: number(text, option) for name, text in pairs(items, option).items()}


def span(text: str, option: str) -> tuple[float, float]:
    low, dots, high = text.partition("..")
    if not dots:
        raise InputError(f"{option} has {text!r}. Write a range as low..high, such as 0.1..20.")
    return number(low, option), number(high, option)


def setting_from(items: list[str] | None, option: str) -> Any:
    def setting(text: str) -> float | str | None:
        return None if text.lower() == "none" else text if as_number(text) is None else float(text)

    if not items or (len(items) == 1 and "=" not in items[0]):
        return setting(items[0]) if items else None
    return {arm: setting(text) for arm, text in pairs(items, option).items()}
