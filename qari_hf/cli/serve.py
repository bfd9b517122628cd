"""`qari serve`."""

import socket
import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from ..apps.faq import Faq
from ..apps.reader import Reader
from ..runtime.extras import require
from . import common
from .common import working

_SHORTEST_TOKEN = 16


def serve(
    host: Annotated[
        str, Option(help="Any address but this machine's own needs a token.")
    ] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="0 takes a free one.")] = 8000,
    token: Annotated[
        str | None, Option(envvar="QARI_TOKEN", help="What clients must send. Prefer the variable.")
    ] = None,
    faq: Annotated[
        Path | None, Option(exists=True, dir_okay=False, help="An FAQ bank to offer.")
    ] = None,
    synonyms: common.Synonyms = None,
    model: common.Model = "base",
    selector: common.SelectorName = "selector",
    backend: common.Backend = "auto",
) -> None:
    """Serve a page for people and an API for programs."""
    uvicorn, *_ = (require(name, "serve") for name in ("uvicorn", "fastapi", "python_multipart"))
    from ..web.app import create_app
    from ..web.guards import is_loopback
    from ..web.service import Service

    if token is None and not is_loopback(host):
        raise ValueError(
            f"Others can reach {host!r}, so it needs a token. Set QARI_TOKEN to a long secret."
        )
    if token is not None and (len(token) < _SHORTEST_TOKEN or not token.isascii()):
        raise ValueError(f"The token must be at least {_SHORTEST_TOKEN} ASCII characters long.")
    with working():
        bot = None if faq is None else Faq(faq, synonyms=synonyms, backend=backend)
        reader = Reader(model, backend=backend, selector=None if selector == "none" else selector)
        if bot is not None:
            bot.ask(bot.entries[0].question[:100])
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise OSError(
            f"Port {port} of {host} cannot be used ({error.strerror}). Name another with --port."
        ) from None
    # asyncio sets this only on sockets of its own making; without it each reply waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    address = f"[{host}]" if ":" in host else host
    print(f"Serving at http://{address}:{listener.getsockname()[1]}", file=sys.stderr, flush=True)
    app = create_app(Service(model, reader, bot, backend), token)
    uvicorn.Server(uvicorn.Config(app, log_level="warning", server_header=False)).run([listener])
