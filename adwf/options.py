"""Settings that are declared once. Checks, flags, Nipype inputs and the manual's table follow from them."""

import inspect
import textwrap
from collections.abc import Iterator
from dataclasses import MISSING, Field, dataclass, field, fields, is_dataclass
from types import NoneType
from typing import Annotated, Any, Literal, NamedTuple, TypeAliasType, Union, get_args, get_origin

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
                cause = str(error).replace("`", "")
                raise InputError(f"{name} = {value!r}", cause, "Give it a value that is allowed") from None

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


def with_parameters[Declaring: type[Options]](options: Declaring) -> Declaring:
    """Write the options' meanings into the class's docstring, in place of `{parameters}`."""
    entries = "\n".join(map(_parameter, fields(options)))
    options.__doc__ = inspect.cleandoc(options.__doc__ or "").replace("{parameters}", entries)
    return options


def _parameter(declared: Field[Any]) -> str:
    default = {} if declared.default is MISSING else declared.default
    shown = f"{type(default).__name__}()" if is_dataclass(default) else repr(default)
    lines = textwrap.fill(f"{declared.metadata['meaning']}.", 75, break_on_hyphens=False)
    meaning = textwrap.indent(lines, "    ")
    return f"{declared.name} : {_type_name(declared.type)}, default={shown}\n{meaning}"


def _type_name(hint: Any) -> str:
    if isinstance(hint, TypeAliasType):
        return _type_name(hint.__value__)
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is Annotated:
        return _type_name(arguments[0])
    if origin is Literal:
        return f"{{{', '.join(map(repr, arguments))}}}"
    if origin is Union:
        return " or ".join(map(_type_name, arguments))
    if origin is tuple:
        return f"tuple of {_type_name(arguments[0])}"
    return "None" if hint is NoneType else hint.__name__
