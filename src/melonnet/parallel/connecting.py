"""Opening `--cluster`. Without it, a command imports neither Dask nor the solvers."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib.util import find_spec
from typing import TYPE_CHECKING

from melonnet.errors import MelonError
from melonnet.messages import tr

if TYPE_CHECKING:
    from melonnet.parallel.partitions import Workers


@contextmanager
def open_cluster(address: str | None) -> Iterator["Workers | None"]:
    """Yield the workers of the Dask scheduler at `address`, or None if no address is given."""
    if address is None:
        yield None
        return
    if find_spec("distributed") is None:
        raise MelonError(tr('A cluster needs Dask: pip install "dask[distributed]"'))
    from melonnet.parallel.cluster import connect
    from melonnet.parallel.partitions import Workers

    with connect(address) as client, closing(Workers(client)) as workers:
        yield workers
