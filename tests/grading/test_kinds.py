import io
import subprocess
import sys

import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesClassifier

from grading import kinds

CENTRES = {"lump": (0, 0, 0, 0), "droplet": (8, 0, 0, 0), "no paint": (0, 8, 8, 0)}


def clusters(seed, each=12):
    points = np.repeat(list(CENTRES.values()), each, axis=0) + np.random.default_rng(seed).normal(size=(3 * each, 4))
    return points.astype(np.float32)[:, None], np.repeat(list(CENTRES), each).tolist()


@pytest.fixture(scope="module")
def model():
    """As a recipe stores it: with nothing pickled."""
    file = io.BytesIO()
    np.savez(file, allow_pickle=False, **kinds.train(*clusters(0)))
    file.seek(0)
    return dict(np.load(file, allow_pickle=False))


def test_the_arrays_vote_as_scikit_learn_does(model):
    forest = ExtraTreesClassifier(kinds.TREES, max_features=0.3, class_weight="balanced", random_state=0)
    points = np.random.default_rng(1).uniform(-3, 11, (50, 4)).astype(np.float32)
    examples, names = clusters(0)
    assert kinds.votes(model, points) == pytest.approx(forest.fit(examples[:, 0], names).predict_proba(points))


def test_it_names_unseen_examples(model):
    points, names = clusters(2)
    said = kinds.predict(model, points[:, 0])
    assert all(given in (name, "unknown") for given, name in zip(said, names, strict=True))
    assert said.count("unknown") <= 2
    assert kinds.kind_names(model) == ("droplet", "lump", "no paint")


def test_something_unlike_every_example_is_unknown(model):
    stranger = np.array([[60, 0, 0, 0]], np.float32)
    assert kinds.votes(model, stranger).max() > 0.8
    assert kinds.predict(model, stranger) == ["unknown"]


def test_one_feature_that_never_varied_does_not_make_a_stranger():
    points, names = clusters(0)
    model = kinds.train(np.dstack([np.tile(points, 8), np.zeros((len(points), 1, 1))]), names)
    assert kinds.predict(model, np.array([[*CENTRES["droplet"] * 8, 1]], np.float32)) == ["droplet"]


def test_a_split_vote_is_unknown(model):
    between = np.linspace(CENTRES["lump"], CENTRES["droplet"], 400, dtype=np.float32)
    assert list(dict.fromkeys(kinds.predict(model, between))) == ["lump", "unknown", "droplet"]


def test_held_out_examples_do_not_vouch_for_themselves(monkeypatch):
    monkeypatch.setattr(kinds, "TREES", 20)
    points, names = clusters(3)
    names[0] = "droplet"
    assert kinds.predict_held_out(points, names)[0] == "lump"


def test_naming_does_not_load_scikit_learn():
    code = "import sys, inspection.kinds; sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
