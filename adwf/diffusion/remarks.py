"""What a step has to say about a scan."""

from dataclasses import dataclass, field
from typing import Any


@dataclass
class Remarks:
    """`notes` say what was done, `flags` what someone should look at, and `failures` what cannot be right.

    A flag has a short name and a sentence. A failure is a clause, and leaves the scan without values.
    `values` are measures of the whole scan, by their columns.
    """

    notes: list[str] = field(default_factory=list)
    flags: dict[str, str] = field(default_factory=dict)
    failures: list[str] = field(default_factory=list)
    quality: dict[str, Any] = field(default_factory=dict)
    values: dict[str, float | None] = field(default_factory=dict)

    def details(self) -> dict[str, Any]:
        """As the nodes pass them on."""
        return {name.capitalize(): content for name, content in vars(self).items()}
