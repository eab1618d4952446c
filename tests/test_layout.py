"""The map in docs/internals.md holds, and messages are ready to be translated."""

import ast
from pathlib import Path
from string import Formatter

import melonnet

ROOT = Path(melonnet.__file__).parent
ROWS = [
    {"cli"},
    {"app"},
    {"commands"},
    {"lessons"},
    {"report", "export"},
    {"studies"},
    {"workflow", "pages"},
    {"estimators", "textbook", "evaluation"},
    {"training"},
    {"planning", "roles"},
    {"model", "parallel"},
    {"tables", "encoding", "engine"},
    {"cells"},
]
ROW_OF = {folder: number for number, row in enumerate(ROWS) for folder in row}
TREES = {path: ast.parse(path.read_text("utf-8")) for path in ROOT.rglob("*.py")}


def imports(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_imports_run_down():
    upward = []
    for path, tree in TREES.items():
        ours = path.relative_to(ROOT).parts[0]
        if ours.startswith("__"):  # the package's face, which gathers the public names
            continue
        row = len(ROWS) if ours.endswith(".py") else ROW_OF[ours]
        for module in imports(tree):
            package, theirs, *_ = [*module.split("."), ""]
            is_upward = package == "melonnet" and theirs != ours and ROW_OF.get(theirs, 99) <= row
            if is_upward or (package == "sklearn" and row >= ROW_OF["training"]):
                upward.append(f"{path.relative_to(ROOT)} imports {module}")
    assert not upward


def test_no_folder_is_overfull():
    folders = {path.parent for path in TREES}
    assert [str(each) for each in folders if len(list(each.glob("[!_]*.py"))) > 16] == []


def test_sentences_are_whole_and_their_values_named():
    faults = []
    for path, tree in TREES.items():
        for call in (node for node in ast.walk(tree) if isinstance(node, ast.Call)):
            count = {"tr": 1, "mark": 1, "ntr": 2}.get(getattr(call.func, "id", None), 0)
            given = {keyword.arg for keyword in call.keywords} | {"count" * (count == 2)}
            for sentence in call.args[:count]:
                is_bad = isinstance(sentence, ast.JoinedStr | ast.BinOp)
                if isinstance(sentence, ast.Constant):
                    names = {name for _, name, *_ in Formatter().parse(sentence.value)} - {None}
                    is_filled = call.func.id == "mark" or None in given or names <= given
                    is_bad = not (is_filled and all(map(str.isidentifier, names)))
                if is_bad:
                    faults.append(f"{path.relative_to(ROOT)}:{call.lineno}")
    assert not faults
