"""Settings that are declared once. Checks, flags, Nipype inputs and the manual's table follow from them."""

from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

import msgspec

from adwf.errors import InputError


def option(default: Any, meaning: str, flag: str = "", metavar: str | None = None) -> Any:
    """A field of `Options`. With a `flag`, it is on the command line and an input of the Nipype node."""
    metadata = {"meaning": meaning, "flag": flag, "metavar": metavar}
    if default == {}:
        return field(default_factory=dict, metadata=metadata)
    return field(default=default, metadata=metadata)


class Option(NamedTuple):
    """`kind` is the type of its value or, if it takes `several`, of each one."""

    name: str
    default: Any
    kind: type
    several: bool
    choices: tuple[Any, ...] | None
    meaning: str
    flag: str
    metavar: str | None


@dataclass(frozen=True)
class Options:
    """Checks each value against its field's type and limits. Lists become tuples."""

    def __post_init__(self) -> None:
        for each in fields(self):
            name, value = each.name, getattr(self, each.name)
            value = value.tolist() if hasattr(value, "tolist") else value  # NumPy's numbers count too
            try:
                object.__setattr__(self, name, msgspec.convert(value, each.type))
            except msgspec.ValidationError as error:
                raise InputError(f"{name} = {value!r}", str(error).replace("`", ""), "Correct it") from None

    @classmethod
    def declared(cls) -> Iterator[Option]:
        defaults, types = cls(), msgspec.inspect
        for each in fields(cls):
            kind: Any = types.type_info(each.type)
            kind = getattr(kind, "types", [kind])[0]  # without its `| None`
            item = getattr(kind, "item_type", kind)
            choices = getattr(item, "values", None)
            plain = int if isinstance(item, types.IntType) else bool if each.type is bool else str
            default = getattr(defaults, each.name)
            yield Option(each.name, default, plain, item is not kind, choices, **each.metadata)

    @classmethod
    def flags(cls) -> list[Option]:
        return [option for option in cls.declared() if option.flag]
