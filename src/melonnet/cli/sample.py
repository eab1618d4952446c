"""melonnet sample"""

from pathlib import Path
from typing import Annotated

import typer

from melonnet.cli.console import note, say
from melonnet.errors import MelonError

# The tables that scikit-learn ships, and what to call each one's target.
_TARGETS = {
    "iris": "species",
    "wine": "cultivar",
    "breast_cancer": "diagnosis",
    "digits": "digit",
    "diabetes": "progression",
}


def sample(name: Annotated[str, typer.Argument(metavar="NAME", help=", ".join(_TARGETS))]) -> None:
    """Write a table that scikit-learn ships to NAME.csv."""
    if name not in _TARGETS:
        raise MelonError(f"There is no sample {name!r}. The samples are {', '.join(_TARGETS)}.")
    from sklearn import datasets

    from melonnet.files import replacing

    raw = {"scaled": False} if name == "diabetes" else {}
    bunch = getattr(datasets, f"load_{name}")(as_frame=True, **raw)
    target = bunch.target_names[bunch.target] if "target_names" in bunch else bunch.target
    table = bunch.data.assign(**{_TARGETS[name]: target})
    path, content = Path(f"{name}.csv"), table.to_csv(index=False).encode()
    if path.is_file() and path.read_bytes() != content:
        raise MelonError(f"{path} already holds something else. Move it, or use another folder.")
    with replacing(path) as draft:
        draft.write_bytes(content)
    say(f"Wrote {path}: {len(table):,} rows, {table.shape[1]} columns.")
    note(f"Next: melonnet fit {path} --target {_TARGETS[name]}")
