"""Decides who gets in: only the browser that followed a link of ours, and only by our own pages' forms."""

import hmac
import re
import secrets
import time
from urllib.parse import quote

from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response

_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")  # any port, since SSH may forward another
_HANDOVER_S = 60
_USE_LINK = "Run `citebag view`, and open the link that it prints."


def _same(given: object, secret: str) -> bool:
    return isinstance(given, str) and hmac.compare_digest(given.encode(errors="replace"), secret.encode())


class Access:
    def __init__(self, port: int) -> None:
        self._origin = f"http://127.0.0.1:{port}"
        self._token, self._cookie, self.form_token = (secrets.token_urlsafe(32) for _ in range(3))
        self._handed_over: dict[str, float] = {}  # one-use tokens, and when each lapses
        # Cookies ignore ports but heed paths, so under a secret path no other local server is sent ours.
        self.root = f"/{secrets.token_urlsafe(12)}"
        self._cookie_name = f"citebag-{secrets.token_hex(8)}"

    def link(self, record_id: str) -> str:
        """For the user's eyes. It lasts as long as the viewer."""
        return self._link(self._token, record_id)

    def one_use_link(self, record_id: str) -> str:
        """For a browser's command line, which other processes can read."""
        self._handed_over[token := secrets.token_urlsafe(32)] = time.monotonic() + _HANDOVER_S
        return self._link(token, record_id)

    def _link(self, token: str, record_id: str) -> str:
        return f"{self._origin}/{quote(record_id, safe='')}?token={token}"

    def answer(self, request: Request) -> Response | None:
        """What to send in place of a page, unless the request may pass."""
        host, path = request.headers.get("host", ""), request.scope["path"]
        if not _HOST.fullmatch(host):
            return PlainTextResponse("Unknown Host.", 421)
        if request.method == "GET" and (token := request.query_params.get("token")):
            return self._admit(token, path[1:])
        if not (
            _same(path[: len(self.root) + 1], f"{self.root}/")
            and _same(request.cookies.get(self._cookie_name), self._cookie)
        ):
            return PlainTextResponse(_USE_LINK, 403)
        if request.method not in ("GET", "HEAD") and request.headers.get("origin") != f"http://{host}":
            return PlainTextResponse("Only the viewer's own pages may do this.", 403)
        return None

    def _admit(self, token: str, record_id: str) -> Response:
        if not (_same(token, self._token) or self._handed_over.pop(token, 0) > time.monotonic()):
            return PlainTextResponse(f"This link is wrong, used or too old. {_USE_LINK}", 403)
        response = RedirectResponse(f"{self.root}/{quote(record_id, safe='')}", 303)
        # Lax, or a link clicked in a web terminal would arrive without it. No GET changes anything.
        response.set_cookie(self._cookie_name, self._cookie, path=self.root, httponly=True, samesite="lax")
        return response

    def is_our_form(self, token: object) -> bool:
        return _same(token, self.form_token)
