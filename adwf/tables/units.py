"""The unit that a column's heading states."""

import re
import unicodedata
from typing import Literal, NamedTuple

Quantity = Literal["concentration", "time", "volume"]

_GRAMS = {"f": 1e-3, "p": 1.0, "n": 1e3, "u": 1e6, "mc": 1e6, "m": 1e9}
_LITRES = {"u": 1e-3, "m": 1.0, "d": 100.0, "": 1e3}
_YEARS = {"y yr yrs year years": 1.0, "mo mos month months": 1 / 12, "week weeks": 7 / 365.25}
_YEARS["day days"] = 1 / 365.25


class Unit(NamedTuple):
    """`factor` turns a value into pg/mL, years or mm³."""

    quantity: Quantity
    factor: float


_UNITS = {
    f"{weight}g{volume}l": Unit("concentration", grams / litres)
    for weight, grams in _GRAMS.items()
    for volume, litres in _LITRES.items()
}
_UNITS |= {name: Unit("time", years) for names, years in _YEARS.items() for name in names.split()}
_UNITS |= {"mm3": Unit("volume", 1.0)} | dict.fromkeys(("cm3", "cc", "ml"), Unit("volume", 1e3))
_ENDING = re.compile(r"(.+?)[\W_]+(?:in[\W_])?([a-zμ]+(?:[\W_]+(?:per[\W_])?[dmuμ]?l|\^?3)?)[)\]]?")


def parse_unit(text: str) -> Unit | None:
    spelled = unicodedata.normalize("NFKC", text).casefold().replace("μ", "u")
    return _UNITS.get(re.sub(r"[\W_]+|per", "", spelled))


def split_unit(heading: str) -> tuple[str, Unit | None]:
    """The heading without a unit that ends it, as in `Abeta42 (ng/mL)` or `age_months`, and that unit."""
    match = _ENDING.fullmatch(unicodedata.normalize("NFKC", heading).casefold())
    unit = parse_unit(match[2]) if match else None
    return (match[1], unit) if match and unit else (heading, None)
