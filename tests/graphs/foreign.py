"""Somebody else's workflow, with Nipype's default settings."""

from nipype import DataSink, IdentityInterface, MapNode, Node, Workflow

PLUGINS = {"Linear": None, "MultiProc": {"n_procs": 2, "memory_gb": 64}}


def source(over, field, values, interface=None):
    """A node that takes `values` at `field`: all at once as a MapNode, or one by one as iterables."""
    interface = interface or IdentityInterface([field])
    if over == "iterables":
        return Node(interface, "source", iterables=(field, values))
    node = MapNode(interface, field, "source")
    setattr(node.inputs, field, values)
    return node


def chain(over, steps):
    """A workflow from (node or interface, {its input: (earlier step, output)}), by name."""
    workflow, nodes = Workflow("theirs"), {}
    for name, (step, inputs) in steps.items():
        if not isinstance(step, Node | Workflow):
            step = MapNode(step, list(inputs), name) if over == "MapNode" else Node(step, name)
        nodes[name] = step
        for port, (earlier, output) in inputs.items():
            workflow.connect(nodes[earlier], output, step, port)
    return workflow, nodes


def run_into(folder, workflow, step, ports, plugin, **plugin_args):
    """Sink the outputs at `ports`, and give each one's files in the order of their paths."""
    sink = Node(DataSink(base_directory=str(folder / "out")), "sink")
    names = [port.rpartition(".")[2] for port in ports]
    workflow.connect([(step, sink, list(zip(ports, names, strict=True)))])
    workflow.base_dir = folder / "work"
    workflow.config["execution"] = {"poll_sleep_duration": 0.05}
    workflow.run(plugin, PLUGINS[plugin] and PLUGINS[plugin] | plugin_args)
    return {name: sorted(p for p in (folder / "out" / name).rglob("*") if p.is_file()) for name in names}
