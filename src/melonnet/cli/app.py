"""The command `app`, which only a terminal has."""

import threading
from dataclasses import dataclass
from pathlib import Path

from melonnet.commands.base.monitor import Monitor
from melonnet.commands.base.request import Request
from melonnet.commands.base.result import Result
from melonnet.messages import chosen_language, mark, tr
from melonnet.options import declare


@dataclass(frozen=True, kw_only=True, eq=False)
class App(Request):
    command = "app"
    help = mark(
        "Do all this in a browser.\n\n"
        "Serves pages to this machine alone, and prints their address. Ctrl+C stops it."
    )
    compiles = False

    file: Path | None = declare(
        mark("A table or a model to open."), metavar="[FILE]", is_argument=True, is_input=True
    )
    port: int = declare(mark("By default, any that is free."), default=0)
    no_browser: bool = declare(mark("Only print the address."), default=False)

    def run(self, monitor: Monitor) -> Result:
        from melonnet.app.browser import open_privately
        from melonnet.app.server import listen

        address, serve = listen(self.file, self.port, chosen_language())
        print(address, flush=True)
        monitor.announce(
            tr("MelonNet is at that address for as long as this window is open. Ctrl+C stops it.")
        )
        if not self.no_browser:  # some browsers return only when they are closed
            threading.Thread(target=open_privately, args=[address], daemon=True).start()
        serve()
        return Result()
