"""The size estimate against the compiler's, and a model on a simulated ATmega328P."""

import re
import shutil
import subprocess

import numpy as np
import pytest

from melonnet import export_model
from melonnet.export.c.literals import braced, numbers, string
from melonnet.export.c.source import compiled_size

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::melonnet.DataWarning")]

# Sends each output's four bytes through the serial port, in hexadecimal, and then halts.
FIRMWARE = """
#include <avr/interrupt.h>
#include <avr/sleep.h>
#include <math.h>
void m_predict(const double *, const char *const *, double *);
static const double numbers[][%(numbers)d] = %(number_rows)s;
static const char *const texts[][%(texts)d] = %(text_rows)s;
static void put(char c) { while (!(UCSR0A & 1 << UDRE0)); UDR0 = c; }
int main(void) {
    double out[%(outputs)d];
    UCSR0B = 1 << TXEN0;
    for (unsigned row = 0; row < sizeof numbers / sizeof *numbers; row++) {
        m_predict(numbers[row], texts[row], out);
        put('<');
        for (unsigned char *byte = (void *)out; byte < (unsigned char *)out + sizeof out; byte++)
            put("0123456789abcdef"[*byte >> 4]), put("0123456789abcdef"[*byte & 15]);
        put('>'), put('\\n');
    }
    cli(); sleep_enable(); sleep_cpu();
}
"""


def require(*programs):
    if missing := [program for program in programs if not shutil.which(program)]:
        pytest.skip(f"{missing[0]} is not on the PATH")


def sizes(program, path):
    """Return the bytes of code and constants, of initialised variables, and of the others."""
    return [int(n) for n in subprocess.check_output([program, path]).splitlines()[1].split()[:3]]


@pytest.mark.parametrize(
    ("task", "columns", "settings"),
    [
        ("regression", ["dose"], {"preprocess": None, "hidden_layer_sizes": ()}),
        ("skewed", ["size", "picked"], {"preprocess": "standard", "solver": "lbfgs"}),
        ("binary", ["colour"], {"hidden_layer_sizes": 2}),
        ("multiclass", slice(None), {"n_networks": 3, "hidden_layer_sizes": (5, 4)}),
    ],
)
def test_the_estimate_is_a_little_over_the_size(fit, table, tmp_path, task, columns, settings):
    require("gcc", "size")
    estimator = fit(task, table.loc[:, columns], **settings)[0]
    export_model(estimator, tmp_path / "m.c")
    subprocess.run(["gcc", "-Os", "-c", "m.c"], cwd=tmp_path, check=True)
    size = sum(sizes("size", tmp_path / "m.o"))
    assert size <= compiled_size(estimator.model_) <= 1.3 * size + 500


def run_on_avr(estimator, numbers_by_row, texts_by_row, outputs, folder):
    """Return the model's outputs on the simulator, and the firmware's bytes of flash and of RAM."""
    require("avr-gcc", "simavr")
    export_model(estimator, folder / "m.c")
    values = {
        "numbers": len(numbers_by_row[0]),
        "number_rows": braced(braced(numbers(row)) for row in numbers_by_row),
        "texts": len(texts_by_row[0]),
        "text_rows": braced(braced(map(string, row)) for row in texts_by_row),
        "outputs": outputs,
    }
    (folder / "main.c").write_text(FIRMWARE % values)
    build = ["avr-gcc", "-mmcu=atmega328p", "-Os", "-std=gnu99", "-Wall", "-Werror"]
    subprocess.run([*build, "main.c", "m.c", "-lm", "-o", "m.elf"], cwd=folder, check=True)
    simulate = ["simavr", "-m", "atmega328p", "-f", "16000000", "m.elf"]
    printed = subprocess.check_output(simulate, cwd=folder, stderr=subprocess.STDOUT, timeout=60)
    rows = [bytes.fromhex(row.decode()) for row in re.findall(rb"<(\w+)>", printed)]
    code, data, zeros = sizes("avr-size", folder / "m.elf")
    return np.array([np.frombuffer(row, "<f4") for row in rows]), code + data, data + zeros


def test_an_atmega328p_agrees_with_predict_and_keeps_weights_in_flash(
    fit, table, new_rows, tmp_path
):
    numeric, texts = ["size", "dose", "ripe"], ["colour", "grade"]
    estimator = fit("multiclass", table[numeric + texts], hidden_layer_sizes=(32, 32))[0]
    rows = new_rows[numeric + texts].drop_duplicates().tail(24)
    cells = rows[numeric].to_numpy(float), rows[texts].fillna("").to_numpy()
    found, flash, ram = run_on_avr(estimator, *cells, 3, tmp_path)
    expected = estimator.predict_proba(rows)
    assert np.ptp(expected, axis=0).min() > 0.05
    assert found == pytest.approx(expected, abs=1e-4)
    assert 8000 < flash <= 32 * 1024
    assert ram < 700  # nearly all of which is the rows above
