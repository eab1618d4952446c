"""Opening the app in the user's browser, without showing its key to other users."""

import atexit
import html
import os
import sys
import tempfile
import webbrowser
from pathlib import Path


def open_privately(address: str) -> None:
    """Open an address by way of a private file, since anyone can list a browser's arguments."""
    if sys.platform == "win32":  # where they can't, and where a page's file may open in an editor
        webbrowser.open(address)
        return
    descriptor, name = tempfile.mkstemp(".html", "melonnet-")
    atexit.register(Path(name).unlink, missing_ok=True)
    with os.fdopen(descriptor, "w", encoding="ascii") as page:
        page.write(f'<meta http-equiv="refresh" content="0;url={html.escape(address)}">\n')
    webbrowser.open(Path(name).as_uri())
