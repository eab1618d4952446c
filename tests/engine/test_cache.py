"""Compiled code is cached on disk, and never outlives its source."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import melonnet
from melonnet.engine.kernels.caching import source_digest

PROBE = """
from melonnet.engine.kernels.random import draw
from melonnet.engine.kernels.compiling import Entry

@Entry
def first_draw(key):
    return draw(key, 0)

print(first_draw["int"](0), len(first_draw["int"].stats.cache_hits))
"""
ENTRIES = """
import sys
from melonnet.engine.kernels.compiling import Entry, inlined, kernel

@kernel
def square(x):
    return x * x

@kernel
def cube(x):
    return x * square(x)

@inlined
def cube_of_next(x):
    return cube(x + 1)

@Entry
def first():
    return cube(2)

@Entry
def second():
    return cube_of_next(2)

@Entry
def third():
    return cube_of_next(3)

for entry in (globals()[name] for name in sys.argv[1:]):
    print(entry["int"](), "loaded" if entry["int"].stats.cache_hits else "compiled")
"""
NEW_NUMBA = "import numba; numba.version_info = numba.version_info._replace(short=(9, 0))"
MOVED_CLASS = "import numba.core.caching; del numba.core.caching.CompileResultCacheImpl"
CHANGED_METHOD = """
from melonnet.engine.kernels import linking
linking._Library._optimize_final_module = lambda self, new_argument: None
"""
FIRST_DRAW = 0xE220A8397B1DCDAF >> 1  # SplitMix64's published first output, from a seed of 0


@pytest.fixture
def package(tmp_path):
    """A copy that a test may edit, beside a program with one tiny kernel."""
    (tmp_path / "probe.py").write_text(PROBE)
    source, ignore = Path(melonnet.__file__).parent, shutil.ignore_patterns("__pycache__")
    return shutil.copytree(source, tmp_path / "melonnet", ignore=ignore)


def probe(package, preamble="", says=None, **variables):
    """Return the kernel's result in a new process, and whether it came from the cache."""
    folder = package.parent
    env = os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache")} | variables
    command = [sys.executable, "-c", f"{preamble}\nimport probe"]
    done = subprocess.run(command, cwd=folder, env=env, text=True, capture_output=True, check=True)
    assert done.stderr.count("\n") == done.stderr.count(says) == 1 if says else not done.stderr
    return tuple(map(int, done.stdout.split()))


@pytest.mark.slow
def test_an_edit_to_a_kernel_reaches_its_cached_callers(package):
    assert probe(package) == (FIRST_DRAW, False)
    assert probe(package) == (FIRST_DRAW, True)
    kernel = package / "engine" / "kernels" / "random.py"
    kernel.write_bytes(kernel.read_bytes().replace(b">> u64(1))", b">> u64(33))"))
    assert probe(package) == (FIRST_DRAW >> 32, False)


@pytest.mark.slow
def test_entries_that_share_a_kernel_load_alone_and_together(package):
    (package.parent / "both.py").write_text(ENTRIES)
    env = os.environ | {"NUMBA_CACHE_DIR": str(package.parent / "cache")}

    def call(*names):
        command = [sys.executable, "both.py", *names]
        return subprocess.check_output(command, cwd=package.parent, env=env, text=True).split()

    assert call("first", "second") == ["8", "compiled", "27", "compiled"]
    assert call("second", "third", "first") == ["27", "loaded", "64", "compiled", "8", "loaded"]


def test_every_file_that_kernels_depend_on_names_the_cache(package):
    sources = [package / "choices.py", *(package / "engine").rglob("*.py")]
    assert {path.parent.name for path in sources} >= {"engine", "kernels", "solvers"}
    digests = {source_digest.__wrapped__(package)}
    for path in sources:
        path.write_bytes(path.read_bytes() + b"\n")
        digests.add(source_digest.__wrapped__(package))
    assert len(digests) == len(sources) + 1
    (package / "files.py").write_text("")
    assert source_digest.__wrapped__(package) in digests


@pytest.mark.slow
def test_a_damaged_cache_is_compiled_afresh_and_mended(package):
    probe(package)
    for suffix, share in [("nbi", 0), ("nbc", 0.5)]:
        (path,) = package.parent.rglob(f"*.{suffix}")
        whole = path.read_bytes()
        path.write_bytes(whole[: int(share * len(whole))])
        assert probe(package) == (FIRST_DRAW, False)
    assert probe(package) == (FIRST_DRAW, True)


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="needs a limit on the size of files")
def test_with_no_room_for_the_cache_kernels_run_uncached(package):
    no_room = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))"
    assert probe(package, no_room) == (FIRST_DRAW, False)
    probe(package)
    (index,) = package.parent.rglob("*.nbi")
    index.write_bytes(b"")  # and no room to mend it
    assert probe(package, no_room) == (FIRST_DRAW, False)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "notice"),
    [
        (NEW_NUMBA, "hasn't been tested with Numba"),
        (MOVED_CLASS, "ImportError: cannot import name 'CompileResultCacheImpl'"),
        (CHANGED_METHOD, "new_argument"),
    ],
    ids=["new version", "moved class", "changed method"],
)
def test_another_numba_compiles_plainly_says_so_once_and_caches(package, change, notice):
    assert probe(package, change, says=notice) == (FIRST_DRAW, False)
    assert probe(package, change) == (FIRST_DRAW, True)


@pytest.mark.slow
def test_a_model_loads_without_numbas_private_interfaces():
    path = min((Path(__file__).parents[1] / "model" / "format1").glob("*.melon"))
    program = f"""
{MOVED_CLASS}
import sys
from melonnet.model.file.storage import load_model

assert load_model(sys.argv[1]).members
assert "melonnet.engine.kernels.linking" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program, path], check=True)


@pytest.mark.slow
@pytest.mark.parametrize("is_read_only", [True, False])
def test_on_windows_a_read_only_install_uses_the_users_cache(package, is_read_only):
    beside, users = package.parent / "__pycache__", package.parent / "AppData"
    if is_read_only:
        beside.touch()  # no one, not even an administrator, can make a file inside a file
    probe(package, NUMBA_CACHE_DIR="", LOCALAPPDATA=str(users))
    (index,) = package.parent.rglob("*.nbi")
    assert (users if is_read_only else beside) in index.parents


@pytest.mark.slow
def test_with_compiling_switched_off_only_what_needs_it_is_refused():
    program = """
from melonnet import MelonError
from melonnet.textbook import BPNetwork

print(BPNetwork().step([0, 1], 1).error > 0)
try:
    BPNetwork().fit([[0, 1]], [1])
except MelonError as error:
    print(error)
"""
    env = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    output = subprocess.check_output([sys.executable, "-c", program], env=env, text=True)
    assert output.splitlines() == ["True", "MelonNet runs only compiled. Unset NUMBA_DISABLE_JIT."]
