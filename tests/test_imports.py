"""Start-up is kept cheap by structure, so imports stand at the top of modules."""

import ast
from pathlib import Path

SOURCE = Path(__file__).parents[1] / "server"
MOST_INSIDE_FUNCTIONS = 50


def test_few_imports_stand_inside_functions():
    places = {
        f"{path.relative_to(SOURCE)}:{node.lineno}"
        for path in SOURCE.rglob("*.py")
        for function in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(function, ast.FunctionDef | ast.AsyncFunctionDef)
        for node in ast.walk(function)
        if isinstance(node, ast.Import | ast.ImportFrom)
    }
    # The entry point has some, so none at all would mean that the source was not read.
    assert 0 < len(places) <= MOST_INSIDE_FUNCTIONS, sorted(places)
