"""Turning an option's text into its value, for argparse."""

import json
import re
from argparse import ArgumentTypeError
from pathlib import Path
from typing import Any

from adwf.options import Option


def path(text: str) -> Path:
    return Path(text).expanduser().absolute()


def folder(text: str) -> Path:
    if not path(text).is_dir():
        raise ArgumentTypeError(f"{text} is not a folder")
    return path(text)


def file(text: str) -> Path:
    if not path(text).is_file():
        raise ArgumentTypeError(f"{text} is not a file")
    return path(text)


def label(prefix: str, text: str) -> str:
    return text.rstrip("/").removeprefix(prefix)


def entity(text: str) -> str:
    if not re.fullmatch("[A-Za-z0-9]+", text):
        raise ArgumentTypeError(f"{text!r} is not a BIDS label: use only letters and digits")
    return text


def count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"{text!r} is not a whole number of 1 or more")
    return int(text)


def amount(text: str) -> float:
    if not re.fullmatch(r"\d*\.?\d+", text) or not float(text):
        raise ArgumentTypeError(f"{text!r} is not a number above 0")
    return float(text)


def share(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d+)/(\d+)", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise ArgumentTypeError(f"{text!r} is not of the form I/N, such as 2/10, with I from 1 to N")
    return int(match[1]), int(match[2])


def choice(option: Option, text: str) -> Any:
    """In any letter case."""
    if option.kind is int and not re.fullmatch(r"-?\d+", text):
        raise ArgumentTypeError(f"{text!r} is not a whole number")
    return next(
        (each for each in option.choices or () if str(each).lower() == text.lower()), option.kind(text)
    )


def json_object(text: str) -> dict[str, Any]:
    try:
        return dict(json.loads(text))
    except TypeError, ValueError:
        raise ArgumentTypeError(f'{text!r} is not a JSON object, such as {{"n_procs": 2}}') from None
