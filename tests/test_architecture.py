"""Rules about the source as a whole, read off its syntax trees."""

import ast
from collections import defaultdict
from pathlib import Path

import pytest

from tfx_linear.spec.model_types import MODEL_TYPES

ROOT = Path(__file__).parent.parent
KNOWS_MODEL_TYPES = ("models/families/", "spec/model_types.py")


@pytest.fixture(scope="module")
def trees():
    packages = [ROOT / link.name for link in (ROOT / "src/tfx_linear").iterdir()]
    paths = sorted(path for package in packages for path in package.rglob("*.py"))
    trees = {path.relative_to(ROOT).as_posix(): ast.parse(path.read_bytes()) for path in paths}
    assert "spec/model_types.py" in trees
    return trees


def is_model_type(node):
    if isinstance(node, ast.Tuple | ast.List | ast.Set):
        return any(map(is_model_type, node.elts))
    return isinstance(node, ast.Constant) and node.value in MODEL_TYPES


def branches_on_model_type(node):
    match node:
        case ast.Compare():
            return any(map(is_model_type, [node.left, *node.comparators]))
        case ast.MatchValue():
            return is_model_type(node.value)
        case ast.Dict():
            return any(map(is_model_type, node.keys))
    return False


@pytest.mark.parametrize(
    ("code", "branches"),
    [
        ('model.type != "svm"', True),
        ('"linear" == kind', True),
        ('kind in ("logistic", "softmax")', True),
        ('match kind:\n  case "svm": pass', True),
        ('{"svm": "margin"}[kind]', True),
        ('suggestion = "linear" if kind == "number" else "softmax"', False),
    ],
)
def test_a_branch_on_a_model_type_is_told_from_a_mention(code, branches):
    assert any(map(branches_on_model_type, ast.walk(ast.parse(code)))) == branches


def test_only_the_families_branch_on_the_model_type(trees):
    """So that a new model type is one class and one entry. Ask `family_of(model)` or `MODEL_TYPES` instead."""
    others = {path: tree for path, tree in trees.items() if not path.startswith(KNOWS_MODEL_TYPES)}
    found = [
        f"{path}:{node.lineno}"
        for path, tree in others.items()
        for node in filter(branches_on_model_type, ast.walk(tree))
    ]
    assert not found, found


def test_no_class_name_means_two_things(trees):
    places = defaultdict(list)
    for path, tree in trees.items():
        for node in ast.walk(tree):
            if isinstance(node, ast.ClassDef):
                places[node.name].append(f"{path}:{node.lineno}")
    repeated = {name: found for name, found in places.items() if len(found) > 1}
    assert not repeated, repeated
