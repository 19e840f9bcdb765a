"""Connecting nodes and nested workflows alike."""

from collections.abc import Sequence

from nipype import IdentityInterface, Node, Workflow

type Step = Node | Workflow


def link(workflow: Workflow, source: Step, target: Step, *ports: str | tuple[str, str]) -> None:
    """Connect ports of one name, or pairs of names. A workflow stands for its inputnode or outputnode."""
    out = "outputnode." if isinstance(source, Workflow) else ""
    into = "inputnode." if isinstance(target, Workflow) else ""
    pairs = [(port, port) if isinstance(port, str) else port for port in ports]
    workflow.connect([(source, target, [(out + first, into + second) for first, second in pairs])])


def chain(name: str, ports: Sequence[str], *nodes: Node, hidden: Sequence[str] = ()) -> Workflow:
    """Each node in turn gets, by their names, the `ports` and the outputs of the nodes before it.

    The outputnode has the last of each output. `hidden` ports reach no node, and such outputs stay inside.
    """
    workflow, inputnode = Workflow(name), Node(IdentityInterface(list(ports), False), "inputnode")
    made: dict[str, Node] = {}
    for node in nodes:
        for port, source in ({port: inputnode for port in ports if port not in hidden} | made).items():
            if port in node.inputs.get():
                link(workflow, source, node, port)
        made |= dict.fromkeys(node.outputs.get(), node)
    outputs = [port for port in made if port not in hidden]
    outputnode = Node(IdentityInterface(outputs, False), "outputnode")
    for port in outputs:
        link(workflow, made[port], outputnode, port)
    return workflow
