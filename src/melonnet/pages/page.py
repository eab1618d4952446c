"""One self-contained HTML page, which opens offline and shows users' text as text."""

from functools import cache

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from melonnet import __version__
from melonnet.files import PathLike, replacing
from melonnet.messages import language, ntr, tr
from melonnet.pages.blocks import Page
from melonnet.pages.svg import PALETTE
from melonnet.text import printable


def render(template: str, *, package: str, page: Page, **context: object) -> str:
    """Fill a template from `package`'s folder `templates`.

    It extends "shell.html", which lays out `page`, and has the blocks `kicker`,
    `style` and `script`. Everything but `Markup`, such as a figure's SVG, is escaped.
    """
    return _environment(package).get_template(template).render(context, page=page)


def write_page(path: PathLike, html: str) -> None:
    with replacing(path) as draft:
        draft.write_text(html, encoding="utf-8", errors="backslashreplace", newline="\n")


@cache
def _environment(package: str) -> Environment:
    folders = [PackageLoader(name) for name in (package, "melonnet.pages")]
    environment = Environment(
        loader=ChoiceLoader(folders),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_visible,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        version=__version__, palette=PALETTE, language=language, tr=tr, ntr=ntr
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    return environment


def _visible(value: object) -> object:
    """Escaping leaves in the control codes and direction marks that would garble a page."""
    return printable(value) if isinstance(value, str) and not hasattr(value, "__html__") else value
