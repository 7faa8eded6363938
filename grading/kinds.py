"""The classifier that names a defect's kind: trained with scikit-learn, kept as plain arrays, run with numpy alone.

It is a forest of extremely randomised trees, which needs no tuning and few examples. A forest votes confidently even
far from all that it has seen, so a defect must also lie near an example of the winning kind.
"""

from collections.abc import Mapping, Sequence

import numpy as np

UNKNOWN = "unknown"
TREES = 150
LEAST_VOTE = 0.35
"""The winner's share of the trees' votes, below which the kind is unknown."""
LEAST_LEAD = 0.05
"""The same for its lead over the runner-up."""
STRANGENESS = 2.0
"""A defect is unknown when it is this many times farther from the winner's examples than they are from each other."""

_LEAST_REACH = 0.25
_MOST_DEVIATIONS = 4  # Or one feature that never varied among the examples would make any defect a stranger.

Model = Mapping[str, np.ndarray]


def train(features: np.ndarray, kinds: Sequence[str]) -> dict[str, np.ndarray]:
    """Learn from (examples, views, features) and each example's kind. Every kind needs two examples at least.

    An example's first view is the defect as it was found, and any others are how else it might have been.
    """
    from sklearn.ensemble import ExtraTreesClassifier

    names, labels = np.unique(np.array(kinds), return_inverse=True)
    examples = np.asarray(features, np.float32)
    views = examples.reshape(-1, examples.shape[2])
    forest = ExtraTreesClassifier(TREES, max_features=0.3, class_weight="balanced", random_state=0)
    trees = [estimator.tree_ for estimator in forest.fit(views, labels.repeat(examples.shape[1])).estimators_]
    roots = np.cumsum([0] + [tree.node_count for tree in trees[:-1]])
    children = [np.stack([tree.children_left, tree.children_right], axis=1) for tree in trees]
    # A leaf is its own child, so that all trees can be stepped down together.
    children = [np.where(pair < 0, np.arange(len(pair))[:, None], pair) for pair in children]
    scale = np.maximum(views.std(axis=0), 1e-3)
    return {
        "names": names,
        "roots": roots.astype(np.int32),
        "children": np.concatenate([pair + root for pair, root in zip(children, roots, strict=True)]).astype(np.int32),
        "feature": np.concatenate([np.maximum(tree.feature, 0) for tree in trees]).astype(np.int16),
        "threshold": np.concatenate([tree.threshold for tree in trees]),
        "vote": np.concatenate([tree.value[:, 0].argmax(axis=1) for tree in trees]).astype(np.int16),
        "examples": examples / scale,
        "labels": labels.astype(np.int16),
        "scale": scale,
        "reach": np.array([_reach(examples[labels == label] / scale) for label in range(len(names))]),
    }


def _reach(examples: np.ndarray) -> float:
    """How far a kind's lonelier examples are from their nearest fellow."""
    nearest = [_distance(np.delete(examples, index, axis=0), views[0]) for index, views in enumerate(examples)]
    # A few examples that happen to be alike say little of how much their kind varies.
    return max(float(np.quantile(nearest, 0.75)), _LEAST_REACH)


def _distance(examples: np.ndarray, point: np.ndarray) -> float:
    """To the nearest view of any example, as the mean difference of a feature in standard deviations."""
    return float(np.minimum(np.abs(examples - point), _MOST_DEVIATIONS).mean(axis=2).min())


def kind_names(model: Model) -> tuple[str, ...]:
    """The kinds that the classifier has learnt."""
    return tuple(model["names"].tolist())


def votes(model: Model, features: np.ndarray) -> np.ndarray:
    """For (defects, features), each kind's share of the trees: (defects, kinds)."""
    points = np.asarray(features, np.float32)
    children, feature, threshold = model["children"], model["feature"], model["threshold"]
    nodes = np.tile(model["roots"], (len(points), 1))
    for _ in range(len(children)):
        to_right = np.take_along_axis(points, feature[nodes], axis=1) > threshold[nodes]
        nodes, before = children[nodes, to_right.astype(np.intp)], nodes
        if np.array_equal(nodes, before):
            break
    return (model["vote"][nodes][..., None] == np.arange(len(model["names"]))).mean(axis=1)


def predict(model: Model, features: np.ndarray) -> list[str]:
    """Name each of (defects, features), or say UNKNOWN."""
    names = []
    for point, shares in zip(features, votes(model, features), strict=True):
        winner = int(shares.argmax())
        runner_up = np.delete(shares, winner).max(initial=0)
        distance = _distance(model["examples"][model["labels"] == winner], point / model["scale"])
        sure = shares[winner] >= max(LEAST_VOTE, runner_up + LEAST_LEAD)
        names.append(
            str(model["names"][winner]) if sure and distance <= STRANGENESS * model["reach"][winner] else UNKNOWN
        )
    return names


def predict_held_out(features: np.ndarray, kinds: Sequence[str], folds: int = 5) -> list[str]:
    """Name each of (examples, views, features) when held out of training. Every kind needs three at least."""
    labels = np.array(kinds)
    fold_of = np.empty(len(labels), int)
    fold_of[np.argsort(labels, kind="stable")] = np.arange(len(labels)) % folds
    said = np.empty(len(labels), object)
    for held in (fold_of == fold for fold in range(folds)):
        said[held] = predict(train(features[~held], labels[~held].tolist()), features[held, 0])
    return said.tolist()
