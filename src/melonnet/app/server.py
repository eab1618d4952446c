"""Putting the app together, and serving it to this machine alone."""

import logging
import mimetypes
import os
import secrets
import socket
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import waitress
from flask import Flask, Response, g, request
from werkzeug.exceptions import HTTPException

from melonnet.app.fields import as_control
from melonnet.app.guards import guard
from melonnet.app.store import UPLOAD_BYTES, Store
from melonnet.app.views import experiments, home, lessons, models, runs, tables, what_if
from melonnet.app.views.common import show_failure
from melonnet.app.worker import Worker
from melonnet.commands.fit import Fit
from melonnet.errors import MelonError
from melonnet.messages import LANGUAGES, known_language, option, speaking, tr

_HOST = "127.0.0.1"
_FORM_BYTES = 10**7  # enough for a choice on each column of the widest table
_LANGUAGE_COOKIE, _YEAR = "melonnet-language", 365 * 86_400


def listen(file: Path | None, port: int, language: str | None) -> tuple[str, Callable[[], None]]:
    """Return the app's whole address, and a function that serves it until Ctrl-C."""
    store = Store(Path(os.environ.get("MELONNET_HOME") or Path.home() / ".melonnet"))
    try:
        listener = socket.create_server((_HOST, port))
    except (OSError, OverflowError) as error:
        raise MelonError(
            tr(
                "Can't use port {port}. Leave {option} out, and a free one is chosen.",
                port=port,
                option=option("port"),
            )
        ) from error
    port, key = listener.getsockname()[1], secrets.token_urlsafe(24)
    path = "/" if file is None else home.address_of_file(store, file)
    app = _assemble(Worker(store), port, key, language)
    logging.getLogger("waitress").setLevel(logging.ERROR)  # it warns whenever a request must wait
    server = waitress.create_server(
        app, sockets=[listener], threads=8, max_request_body_size=UPLOAD_BYTES + _FORM_BYTES
    )
    return f"http://{_HOST}:{port}{path}?key={key}", server.run


def _assemble(worker: Worker, port: int, key: str, language: str | None) -> Flask:
    # Windows's registry often has other types for these, and a browser would then refuse them.
    mimetypes.add_type("text/javascript", ".js")
    mimetypes.add_type("text/html", ".html")
    app = Flask(__package__)
    app.config["MAX_FORM_MEMORY_SIZE"] = _FORM_BYTES

    @app.before_request
    def prepare() -> None:
        switched = request.args.get("lang") or request.cookies.get(_LANGUAGE_COOKIE, "")
        wishes = [switched, language or "", *request.accept_languages.values(), "en"]
        g.worker, g.wording = worker, ExitStack()
        g.wording.enter_context(speaking(next(filter(None, map(known_language, wishes)))))
        g.wording.enter_context(Fit.spelling(as_control))

    @app.after_request
    def remember_language(response: Response) -> Response:
        if (switched := request.args.get("lang", "")) in LANGUAGES and response.status_code != 403:
            response.set_cookie(_LANGUAGE_COOKIE, switched, _YEAR, samesite="Lax")
        return response

    app.teardown_request(lambda _: g.wording.close())
    guard(app, port, key)
    for failure in (HTTPException, MelonError, OSError):
        app.register_error_handler(failure, show_failure)
    for module in (home, tables, runs, models, what_if, experiments, lessons):
        app.register_blueprint(module.views)
    return app
