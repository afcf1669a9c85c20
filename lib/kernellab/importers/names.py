"""Names nodes after the file's layers: `conv1` for a layer's main node, and `conv1/relu` for another of its nodes."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from kernellab.golden import operators
from kernellab.graph import Node, in_order

MAIN_OPERATORS = {operators.conv2d, operators.linear, operators.max_pool2d, operators.avg_pool2d, operators.layer_norm}
MOVES = {operators.transpose, operators.reshape}


def name_after(names: dict[Node, str], layer: str, results: Iterable[object]) -> None:
    """Adds to `names` the nodes that lead to a layer's results and have no name yet."""
    latest_first, pending = [], [result for result in results if isinstance(result, Node)]
    while pending:
        node = pending.pop()
        if node.inputs and node not in names:
            names[node] = f"{layer}/{node.operation}"
            latest_first.append(node)
            pending.extend(node.inputs)
    if latest_first:
        names[max(latest_first, key=lambda node: (node.op in MAIN_OPERATORS, node.op not in MOVES))] = layer


def renamed(outputs: Sequence[Node], name_of: Callable[[Node], str]) -> list[Node]:
    new: dict[Node, Node] = {}
    for node in in_order(outputs):
        inputs = tuple(new[source] for source in node.inputs)
        new[node] = Node(node.op, inputs, node.attrs, name_of(node), node.shape) if inputs else node
    return [new[node] for node in outputs]


def made_unique(outputs: Sequence[Node], inputs: Iterable[str]) -> list[Node]:
    """The second node of a name, as in a layer that is used twice, becomes `name#2`."""
    uses = Counter(inputs)

    def name_of(node: Node) -> str:
        name = node.name
        while uses[name]:
            uses[node.name] += 1
            name = f"{node.name}#{uses[node.name]}"
        uses[name] += 1
        return name

    return renamed(outputs, name_of)
