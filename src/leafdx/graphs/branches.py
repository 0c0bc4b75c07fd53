"""Dead-node elimination, and the placement of nodes in the branches of ``If`` nodes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile

from onnx import NodeProto, helper

# A placeholder for `If`. Its inputs are the condition, the values if true, and as many values if false.
CONDITIONAL_OP_TYPE = "Conditional"
type Scope = tuple[int, ...]  # the indices of the enclosing conditional nodes, outermost first


def nest_nodes(nodes: Sequence[NodeProto], output_names: Iterable[str]) -> list[NodeProto]:
    """Return the topologically sorted ``nodes`` that ``output_names`` depend on, with placeholders resolved.

    A node that only the true values of a conditional depend on moves into that conditional's branch.
    """
    value_scopes: dict[str, Scope] = dict.fromkeys(output_names, ())
    indices_by_scope = defaultdict[Scope, list[int]](list)
    for index, node in reversed(list(enumerate(nodes))):
        if not (use_scopes := [value_scopes[name] for name in node.output if name in value_scopes]):
            continue
        scope = _find_common_scope(use_scopes)
        indices_by_scope[scope].append(index)
        for position, name in enumerate(name for each in iter_nested_nodes([node]) for name in each.input):
            is_deferred = node.op_type == CONDITIONAL_OP_TYPE and 1 <= position <= len(node.output)
            use_scope = (*scope, index) if is_deferred else scope
            value_scopes[name] = _find_common_scope([value_scopes.get(name, use_scope), use_scope])

    def build_nodes(scope: Scope) -> list[NodeProto]:
        return [
            _create_if_node(nodes[index], build_nodes((*scope, index)))
            if nodes[index].op_type == CONDITIONAL_OP_TYPE
            else nodes[index]
            for index in reversed(indices_by_scope[scope])
        ]

    return build_nodes(())


def iter_nested_nodes(nodes: Iterable[NodeProto]) -> Iterator[NodeProto]:
    """Yield each of ``nodes``, followed by the nodes in its subgraphs."""
    for node in nodes:
        yield node
        for attribute in node.attribute:
            yield from iter_nested_nodes(attribute.g.node)


def _find_common_scope(scopes: Sequence[Scope]) -> Scope:
    levels = takewhile(lambda level: len(set(level)) == 1, zip(*scopes, strict=False))
    return tuple(level[0] for level in levels)


def _create_if_node(placeholder: NodeProto, true_nodes: list[NodeProto]) -> NodeProto:
    condition, *values = placeholder.input
    output_count = len(placeholder.output)
    contents = {
        "then_branch": (true_nodes, values[:output_count]),
        "else_branch": ([], values[output_count:]),
    }
    branches = {}
    for attribute, (nodes, sources) in contents.items():
        names = [f"{name}/{attribute}" for name in placeholder.output]
        copies = [helper.make_node("Identity", [old], [new]) for old, new in zip(sources, names, strict=True)]
        outputs = list(map(helper.make_empty_tensor_value_info, names))
        branches[attribute] = helper.make_graph([*nodes, *copies], names[0], [], outputs)
    return helper.make_node("If", [condition], list(placeholder.output), **branches)
