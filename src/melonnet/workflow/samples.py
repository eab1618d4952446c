"""The sample tables, which come from scikit-learn."""

from typing import TYPE_CHECKING

from melonnet.errors import MelonError
from melonnet.messages import tr
from melonnet.text import commas

if TYPE_CHECKING:
    import pandas as pd

# The tables that scikit-learn ships, and what to call each one's target.
SAMPLES = {
    "iris": "species",
    "wine": "cultivar",
    "breast_cancer": "diagnosis",
    "digits": "digit",
    "diabetes": "progression",
}


def load_sample(name: str) -> "pd.DataFrame":
    if name not in SAMPLES:
        raise MelonError(
            tr(
                "There is no sample {name!r}. The samples are {names}.",
                name=name,
                names=commas(SAMPLES),
            )
        )
    from sklearn import datasets

    raw = {"scaled": False} if name == "diabetes" else {}
    bunch = getattr(datasets, f"load_{name}")(as_frame=True, **raw)
    target = bunch.target_names[bunch.target] if "target_names" in bunch else bunch.target
    return bunch.data.assign(**{SAMPLES[name]: target})
