"""Connecting nodes and nested workflows alike."""

from typing import TypeAlias

from nipype import Node, Workflow

Step: TypeAlias = Node | Workflow


def link(workflow: Workflow, source: Step, target: Step, *ports: str | tuple[str, str]) -> None:
    """Connect ports of one name, or pairs of names. A workflow stands for its inputnode or outputnode."""
    out = "outputnode." if isinstance(source, Workflow) else ""
    into = "inputnode." if isinstance(target, Workflow) else ""
    pairs = [(port, port) if isinstance(port, str) else port for port in ports]
    workflow.connect([(source, target, [(out + first, into + second) for first, second in pairs])])
