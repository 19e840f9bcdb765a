"""What a step has to say about a scan."""

from dataclasses import dataclass, field
from typing import Any


@dataclass
class Findings:
    """`notes` say what was done, `flags` what someone should look at, and `failures` what cannot be right.

    A flag has a short name and a sentence. A failure is a clause, and leaves the scan without values.
    """

    notes: list[str] = field(default_factory=list)
    flags: dict[str, str] = field(default_factory=dict)
    failures: list[str] = field(default_factory=list)
    quality: dict[str, Any] = field(default_factory=dict)

    def details(self) -> dict[str, Any]:
        """As the nodes pass them on."""
        return {"Notes": self.notes, "Flags": self.flags, "Failures": self.failures, "Quality": self.quality}
