import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

from melonnet import MLPRegressor, export_model

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("stem", "name"),
    [("Kiln_2", "Kiln_2"), ("2024 v1.5-b", "model_2024_v1_5_b"), ("模型", "model")],
)
def test_the_function_is_named_after_the_file(fit, table, compile_c, tmp_path, stem, name):
    estimator = fit("regression", table[["dose"]])[0]
    export_model(estimator, tmp_path / f"{stem}.c")
    found = compile_c(tmp_path / f"{stem}.c", name).call([1e-6], [])
    assert found == pytest.approx(estimator.predict([[1e-6]]), abs=0.1)


def test_two_models_link_into_one_program_and_stay_in_bounds(fit, table, compile_c, tmp_path):
    """The sanitisers stop the program at any stray read or write."""
    price, kind = (
        fit("regression", table[["size", "colour"]])[0],
        fit("multiclass", table[["grade"]])[0],
    )
    for name, estimator in {"price": price, "kind": kind}.items():
        export_model(estimator, tmp_path / f"{name}.c")
    code = re.sub(r"(?s)/\*.*?\*/", "", compile_c(tmp_path / "price.c").text)
    assert re.findall("#include (.*)", code) == ["<math.h>", "<string.h>", "<avr/pgmspace.h>"]
    assert "alloc" not in code
    (tmp_path / "main.c").write_text(r"""
        #include <stdio.h>
        void price_predict(const double *, const char *const *, double *);
        void kind_predict(const double *, const char *const *, double *);
        int main(int count, char **texts) {
            double size = 20, price, kinds[3];
            for (int i = 1; i <= count; i++) { /* the last text is NULL */
                price_predict(&size, (const char *const *)texts + i, &price);
                kind_predict(NULL, (const char *const *)texts + i, kinds);
                printf("%.17g %.17g\n", price, kinds[2]);
            }
        }
    """)
    flags = [
        "-std=c99",
        "-pedantic",
        "-Wall",
        "-Werror",
        "-fsanitize=bounds",
        "-fno-sanitize-recover",
    ]
    subprocess.run(["gcc", *flags, "main.c", "price.c", "kind.c", "-lm"], cwd=tmp_path, check=True)
    texts = ["RED", "c", " " * 999 + "red", *("ﬃ" * n + " ß" for n in range(6)), "x" * 9999]
    texts += ["x" * n + " y" for n in range(6, 12)]
    printed = subprocess.check_output([tmp_path / "a.out", *texts], text=True)
    found = np.array(printed.split(), float).reshape(-1, 2)
    rows = pd.DataFrame({"size": 20, "colour": [*texts, None], "grade": [*texts, None]})
    with pytest.warns(UserWarning, match="never seen"):
        expected = price.predict(rows), kind.predict_proba(rows)[:, 2]
    assert found[:, 0] == pytest.approx(expected[0], abs=0.1)
    assert found[:, 1] == pytest.approx(expected[1], abs=1e-5)


def test_optimising_keeps_the_rounding_that_steep_ramps_need(compile_c, check_reader, tmp_path):
    noise = np.random.default_rng(0).normal(size=1000)
    x = noise + 1e6 * (np.arange(1000) % 5 < 2)
    X = pd.DataFrame({"a": x, "b": -x})
    estimator = MLPRegressor(8, n_networks=1, max_iter=5).fit(X, noise)
    export_model(estimator, tmp_path / "steep.c")
    check_reader(estimator, noise, X, compile_c(tmp_path / "steep.c", options=["-O2"]))


@pytest.mark.parametrize(("preprocess", "gap_is_refused"), [("auto", False), (None, True)])
def test_a_row_that_predict_would_refuse_gives_nan(fit, export, table, preprocess, gap_is_refused):
    reader = export(fit("regression", table[["dose"]], preprocess=preprocess)[0], ".c")
    answers = reader.answers(pd.DataFrame({"dose": [0, np.nan, -np.inf]}))
    assert np.isnan(answers).tolist() == [False, gap_is_refused, True]


@pytest.mark.skipif(not shutil.which("g++"), reason="g++ is not on the PATH")
@pytest.mark.parametrize("compiler", ["gcc", "g++"])
def test_it_links_from_cpp_whichever_compiler_builds_it(fit, table, tmp_path, compiler):
    estimator = fit("multiclass", table[["dose", "grade"]])[0]
    export_model(estimator, tmp_path / "kind.c")
    (tmp_path / "main.cpp").write_text("""
        extern "C" int kind_classify(const double *, const char *const *);
        extern "C" const char *const kind_outputs[];
        extern "C" int puts(const char *);
        int main() {
            double dose = 2e-6;
            const char *grade = "C";
            puts(kind_outputs[kind_classify(&dose, &grade)]);
        }
    """)
    strict = ["-Wall", "-Wextra", "-pedantic", "-Werror"]
    subprocess.run([compiler, *strict, "-c", "kind.c"], cwd=tmp_path, check=True)
    subprocess.run(["g++", "main.cpp", "kind.o"], cwd=tmp_path, check=True)
    printed = subprocess.check_output([tmp_path / "a.out"], encoding="utf-8").strip()
    assert [printed] == estimator.predict(pd.DataFrame({"dose": [2e-6], "grade": "C"})).tolist()


@pytest.mark.parametrize("flag", ["-ffast-math", "-ffinite-math-only"])
def test_a_compiler_that_would_miss_gaps_is_stopped(fit, table, compile_c, tmp_path, capfd, flag):
    export_model(fit("regression", table[["dose"]])[0], tmp_path / "m.c")
    with pytest.raises(subprocess.CalledProcessError):
        compile_c(tmp_path / "m.c", options=[flag])
    assert "Gaps are NaN" in capfd.readouterr().err


def test_steps_that_do_nothing_are_left_out(fit, export, table):
    X = pd.DataFrame({"a": table["meter"] - 1e9, "b": table["dose"] * 1e6})
    text = export(fit("regression", X, preprocess=None)[0], ".c").text
    assert set(re.findall(r"melon_(\w+)_\d", text)) == {"weights", "biases"}
    assert "vote" not in text
    assert "INFINITY" not in text
