import os
import shutil
import signal
from pathlib import Path

import catalogues
import pytest
from hypothesis import settings

os.environ["MELONNET_LANG"] = "en"  # whatever the machine speaks, and in child processes too
os.environ["MPLBACKEND"] = "Agg"  # or a desktop would get a window for each figure
os.environ["OMP_NUM_THREADS"] = "1"  # each worker has one core, and idle BLAS threads spin

NO_KERNELS = ("tests/cells/", "tests/tables/", "tests/encoding/")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


def pytest_configure():
    """A checkout that is run in place has had no build to compile its translations."""
    for source in catalogues.CATALOGUES:
        compiled = source.with_suffix(".mo")
        if not compiled.exists() or compiled.stat().st_mtime < source.stat().st_mtime:
            catalogues.compile_all()


def pytest_collection_modifyitems(items):
    """The first worker starts on tests that need no kernel, while the next compiles for both."""
    items.sort(key=lambda item: not item.nodeid.startswith(NO_KERNELS))


@pytest.fixture
def interruptible():
    """Let Ctrl-C raise KeyboardInterrupt, even in a shell's background job, which ignores it."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.fixture(scope="session")
def shared_data():
    """The folder of other people's tables, which the project may read but not ship."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the third-party tables are not beside this checkout")
    return folder


@pytest.fixture(scope="module")  # Playwright holds an event loop that other tests shouldn't meet
def chromium():
    """The system's headless Chromium, which calls no one. Open pages with `offline=True`."""
    playwright = pytest.importorskip("playwright.sync_api")
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        pytest.skip("Chromium is not on the PATH")
    quiet = ["--disable-background-networking", "--disable-component-update", "--no-pings"]
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path, args=quiet)


@pytest.fixture
def app_client(tmp_path):
    """The app with no socket and no second process: a run is over when its request returns."""
    from melonnet.app.server import _assemble
    from melonnet.app.store import Store
    from melonnet.app.tasks import perform
    from melonnet.app.worker import Worker

    class InlineWorker(Worker):
        _start = _manage = lambda self: None

        def submit(self, run):
            super().submit(run)
            self._end(run, *perform(self._tasks.get(), lambda progress: None))

    client = _assemble(InlineWorker(Store(tmp_path / "home")), 80, "key", None).test_client()
    client.home = tmp_path / "home"
    client.get("/?key=key")
    return client
