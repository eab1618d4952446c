import json

import numpy as np
import pandas as pd
import pytest
from safetensors import safe_open
from safetensors.numpy import save_file

from melonnet import MelonError, MLPClassifier, MLPRegressor, load
from melonnet.model.file import storage

rng = np.random.default_rng(0)
X = pd.DataFrame({"甜": rng.normal(size=80), "kind": rng.choice(["a", "b", None], 80)})
y = X["甜"] + (X["kind"] == "a")
QUICK = {"hidden_layer_sizes": (4,), "max_iter": 5}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.melon"
    MLPRegressor(**QUICK).fit(X, y).save(path)
    return path


@pytest.mark.parametrize(
    ("model", "target"),
    [
        (MLPRegressor(), y),
        (MLPRegressor(**QUICK, solver="lm"), np.column_stack([y, -y])),
        (MLPRegressor(**QUICK, loss="poisson", preprocess="standard"), abs(y)),
        (MLPClassifier(**QUICK, class_weight={True: 2}), y > 0),
        (MLPClassifier(**QUICK), np.where(y > 0, "007", "None")),
        (MLPClassifier(**QUICK), pd.Series(np.where(y > 0, "是", "否"))),
        (MLPClassifier(**QUICK), np.round(y).astype(np.int8)),
        (MLPClassifier(**QUICK), np.column_stack([y > 0, y > 1])),
    ],
)
def test_a_loaded_model_is_the_saved_one(model, target, tmp_path):
    model.fit(X, target).save(tmp_path / "first")
    loaded = load(tmp_path / "first")
    assert loaded.get_params() == model.get_params()
    np.testing.assert_array_equal(loaded.predict(X), model.predict(X), strict=True)
    np.testing.assert_array_equal(loaded.model_.predict(X), model.model_.predict(X))
    pd.testing.assert_frame_equal(loaded.history_, model.history_)
    loaded.save(tmp_path / "second")
    assert (tmp_path / "second").read_bytes() == (tmp_path / "first").read_bytes()


def test_no_cut_or_changed_byte_goes_unnoticed(saved, tmp_path):
    content, path = saved.read_bytes(), tmp_path / "spoilt.melon"
    for at in np.linspace(0, len(content) - 1, 300, dtype=int):
        flipped = content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :]
        for spoilt in (content[:at], flipped):
            path.write_bytes(spoilt)
            with pytest.raises(MelonError, match=r"damaged|not a MelonNet model"):
                load(path)


def test_foreign_files_are_refused(tmp_path):
    save_file({"weights": np.zeros(3)}, tmp_path / "other.safetensors")
    pd.to_pickle(X, tmp_path / "table.pickle")
    for path in tmp_path.iterdir():
        with pytest.raises(MelonError, match="not a MelonNet model"):
            load(path)


def rewritten(path, folder, change):
    with safe_open(path, "numpy") as file:
        entry = json.loads(file.metadata()["melonnet"])
        arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    change(entry, arrays)
    entry["sha256"] = storage._digest(entry["model"], arrays)
    save_file(arrays, folder / "changed.melon", {"melonnet": json.dumps(entry)})
    return folder / "changed.melon"


def test_a_newer_format_asks_for_an_upgrade(saved, tmp_path):
    newer = rewritten(saved, tmp_path, lambda entry, _: entry.update(version=99))
    with pytest.raises(MelonError, match=r"format 99.*upgrade"):
        load(newer)


@pytest.mark.parametrize(
    "change",
    [
        lambda entry, _: entry["model"]["members"][0]["sizes"].insert(1, 10**6),
        lambda _, arrays: arrays["member0.features"].__setitem__((0, 0), 99),
        lambda _, arrays: arrays.pop("member1.params"),
    ],
)
def test_sizes_that_disagree_never_reach_a_kernel(change, saved, tmp_path):
    with pytest.raises(MelonError, match="damaged"):
        load(rewritten(saved, tmp_path, change))


def test_a_failed_save_leaves_the_earlier_file(saved, monkeypatch):
    before, model = saved.read_bytes(), load(saved)

    def full_disk(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(MelonError, match="No space left"):
        model.partial_fit(X, y).save(saved)
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]
