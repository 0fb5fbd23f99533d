"""The socket and the uvicorn settings that `serve --http` and the viewer share."""

import socket
from typing import Any

import uvicorn
from starlette.types import ASGIApp

from citebag.model.errors import CitebagError


def listen(name: str, port: int) -> socket.socket:
    try:
        found = socket.getaddrinfo(name, port, type=socket.SOCK_STREAM)
        family, _, _, _, address = min(found, key=lambda each: each[0] != socket.AF_INET)
        listener = socket.create_server(address, family=family, backlog=2048)
    except (OSError, UnicodeError) as error:
        reason = str(getattr(error, "strerror", None) or error).partition(" (while")[0]
        cause = f"cannot listen on {name} port {port} ({reason})"
        raise CitebagError("invalid_input", cause, "Choose another, or port 0 for any free one.") from None
    # asyncio turns Nagle's algorithm off only where the protocol is stated. With it, a call takes 40 ms more.
    return socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP, listener.detach())


def quiet_config(app: ASGIApp, **more: Any) -> uvicorn.Config:
    """It logs no request, since an address may hold a token, and believes no proxy's headers."""
    return uvicorn.Config(
        app,
        interface="asgi3",
        ws="none",
        log_config=None,
        log_level="error",
        access_log=False,
        proxy_headers=False,
        server_header=False,
        **more,
    )
