import socket

import pytest

from citebag.model.errors import CitebagError


async def refusal(request, code):
    """The message of the error with which `request` must fail."""
    with pytest.raises(CitebagError) as caught:
        await request
    assert caught.value.code == code, caught.value
    return str(caught.value)


def raw(site, path, head, chunks=(), status=200):
    """Answer with exactly these header lines and bytes, then hang up."""

    def handle(handler):
        handler.close_connection = True
        handler.wfile.write(f"HTTP/1.1 {status} X\r\n{head}\r\n\r\n".encode())
        for chunk in chunks:
            handler.wfile.write(chunk)

    return site.route(path, handle)


def closed_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def app(site, path, script, body=""):
    """A page whose script can `show` a text."""
    show = "const show = text => document.querySelector('main').append(text);"
    return site.serve(path, f"<!doctype html><body><main></main>{body}<script>{show}{script}</script>")


def shown(rendered):
    return rendered.dom.decode().partition("<main>")[2].partition("</main>")[0]
