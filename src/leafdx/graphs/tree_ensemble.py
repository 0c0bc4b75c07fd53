"""A scikit-learn random forest as an ONNX TreeEnsemble node."""

from collections import defaultdict
from typing import Any

import numpy as np
from onnx.numpy_helper import from_array

from leafdx.graphs.builder import GraphBuilder


def add_forest_node(graph: GraphBuilder, rows: str, forest: Any) -> str:
    """Add the node that computes ``forest.predict_proba(rows)``.

    A TreeEnsemble leaf has one target. A tree with impure leaves is therefore emitted once for each class in
    its most mixed leaf: the k-th copy holds every leaf's k-th most frequent class.
    """
    attributes: dict[str, Any] = defaultdict(list)
    for tree in (estimator.tree_ for estimator in forest.estimators_):
        is_leaf = tree.children_left < 0
        # A tree without a split needs one node, both of whose branches lead to its only leaf.
        nodes = np.flatnonzero(~is_leaf) if tree.node_count > 1 else np.array([0])
        left, right = tree.children_left[nodes].clip(0), tree.children_right[nodes].clip(0)
        fractions = tree.value[is_leaf, 0]
        for classes in np.argsort(-fractions, axis=1).T[: np.count_nonzero(fractions, axis=1).max()]:
            node_offset, leaf_offset = len(attributes["nodes_splits"]), len(attributes["leaf_weights"])
            indices = np.where(is_leaf, leaf_offset + is_leaf.cumsum(), node_offset + (~is_leaf).cumsum()) - 1
            for name, values in {
                "tree_roots": np.array([node_offset]),
                "nodes_featureids": tree.feature[nodes].clip(0),
                "nodes_splits": tree.threshold[nodes],
                "nodes_truenodeids": indices[left],
                "nodes_trueleafs": is_leaf[left].astype(int),
                "nodes_falsenodeids": indices[right],
                "nodes_falseleafs": is_leaf[right].astype(int),
                "leaf_targetids": classes,
                "leaf_weights": fractions[np.arange(len(fractions)), classes] / len(forest.estimators_),
            }.items():
                attributes[name] += values.tolist()
    attributes["nodes_modes"] = from_array(np.zeros(len(attributes["nodes_splits"]), np.uint8))  # BRANCH_LEQ
    for name in ("nodes_splits", "leaf_weights"):
        attributes[name] = from_array(np.array(attributes[name], np.float32))
    attributes.update(n_targets=int(forest.n_classes_), aggregate_function=1)  # 1 is SUM
    return graph.add_node("TreeEnsemble", rows, domain="ai.onnx.ml", **attributes)
