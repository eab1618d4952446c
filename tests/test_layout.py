"""A folder imports only from the rows below its own."""

import ast
from pathlib import Path

import melonnet

ROWS = [
    {"cli"},
    {"lessons"},
    {"report", "export"},
    {"estimators", "textbook"},
    {"training"},
    {"model"},
    {"tables", "engine"},
]
ROW_OF = {folder: number for number, row in enumerate(ROWS) for folder in row}


def test_imports_run_down():
    root, upward = Path(melonnet.__file__).parent, []
    for path in root.glob("*/**/*.py"):
        ours = path.relative_to(root).parts[0]
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom):
                package, _, rest = (node.module or "").partition(".")
                theirs = rest.partition(".")[0] if package == "melonnet" else package
                if theirs != ours and ROW_OF.get(theirs, len(ROWS)) <= ROW_OF[ours]:
                    upward.append(f"{path.name} imports {node.module}")
                if theirs == "sklearn" and ROW_OF[ours] >= ROW_OF["model"]:
                    upward.append(f"{path.name} imports scikit-learn")
    assert not upward
