"""However many threads train one network, it ends with the same bits."""

import threading
import time

import numpy as np
import pytest

from melonnet.engine.loop import Observer, Stopping, train
from melonnet.engine.network import Network
from melonnet.engine.objective import Objective
from melonnet.engine.rows import Rows
from melonnet.engine.solvers import descent
from melonnet.engine.solvers.descent import Descent
from melonnet.engine.solvers.lbfgs import Lbfgs
from melonnet.engine.solvers.marquardt import Marquardt
from melonnet.engine.starts import randomise
from melonnet.engine.threads import ThreadTeam
from melonnet.errors import Cancelled


def trained(solver, sizes, dtype, threads, observer=None):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3001, sizes[0]))
    rows = Rows.of(X, np.tanh(X[:, : sizes[-1]]), dtype)
    start = Network.zeros(sizes, "tanh", dtype)
    randomise(start, "glorot", rng)
    observer = observer or Observer()
    observer.threads = threads
    objective = Objective("squared_error", alpha=0.1)
    return train(start, rows, objective, solver, Stopping(3), validation=rows, observer=observer)


ADAM = Descent(True, 1e-3, 255, momentum=0.9, dropout=0.1, averaging=0.02)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("solver", "sizes", "dtype"),
    [
        (ADAM, (45, 203, 131, 3), "f4"),
        (Lbfgs(), (45, 203, 131, 3), "f8"),
        (Marquardt(bayes=True), (9, 20, 2), "f8"),
    ],
)
def test_threads_change_no_bit(solver, sizes, dtype):
    alone = trained(solver, sizes, dtype, 1)
    assert alone.history.validation[-1] < alone.history.validation[0]
    for threads in (2, 3):
        shared = trained(solver, sizes, dtype, threads)
        np.testing.assert_array_equal(shared.network.params, alone.network.params)
        np.testing.assert_array_equal(shared.history.validation, alone.history.validation)


def test_only_a_large_network_shares_its_steps(monkeypatch):
    boards, new_task_buffer = [], descent.new_task_buffer
    monkeypatch.setattr(
        descent, "new_task_buffer", lambda n: boards.append(n) or new_task_buffer(n)
    )
    trained(ADAM, (45, 32, 3), "f4", 3)
    trained(ADAM, (45, 203, 131, 3), "f4", 3)
    assert boards == [3]


def test_an_interrupt_leaves_no_thread_behind():
    class Impatient(Observer):
        def see(self, *_):
            raise Cancelled

    with pytest.raises(Cancelled):
        trained(ADAM, (45, 203, 131, 3), "f4", 3, Impatient())
    assert not [each for each in threading.enumerate() if each.name.startswith("melonnet")]


def test_results_come_in_order_and_few_are_pending():
    taken = []

    def items():
        for item in range(12):
            taken.append(item)
            yield item

    team = ThreadTeam(3)
    for expected, got in enumerate(team.map(lambda i: time.sleep(i % 3 / 500) or i, items(), 99)):
        assert got == expected
        assert len(taken) <= expected + 4
    team.close()
