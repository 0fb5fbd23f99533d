"""The web of the demo: an imaginary ferry's site and a search engine for it, on loopback."""

import json
import re
import socketserver
import threading
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qs, urlsplit

HOST = "127.0.0.1"
TIMETABLE = "/timetable"
PAGES = {
    TIMETABLE: (
        "Gannet Island ferry: winter timetable",
        "The last ferry on Sunday leaves the island at {last_sailing}.",
        "On other days boats sail hourly until 21:00. Crossings take 25 minutes.",
    ),
    "/fares": (
        "Fares and tickets",
        "A return costs £9.40 and is valid on any ferry that day. Dogs go free.",
        "Buy tickets at the kiosk on the pier, or from the crew once on board.",
    ),
    "/lighthouse": (
        "Visiting the lighthouse",
        "The tower is open on Sunday until 16:00. The pier is a 40-minute walk.",
    ),
}


class FerrySite(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self) -> None:
        super().__init__((HOST, 0), _Handler)
        self.port = self.server_address[1]
        self.origin = f"http://{HOST}:{self.port}"
        self.last_sailing = "19:45"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def stop(self) -> None:
        self.shutdown()
        self.server_close()

    def visit(self) -> str:
        """What a visitor to the timetable gets now: its first paragraph, or the failure."""
        connection = HTTPConnection(HOST, self.port, timeout=5)
        try:
            connection.request("GET", TIMETABLE)
            return connection.getresponse().read().decode().partition("<p>")[2].partition("</p>")[0]
        except OSError as error:
            return error.strerror or str(error)
        finally:
            connection.close()

    def page(self, path: str) -> str:
        title, *paragraphs = PAGES[path]
        menu = " ".join(f'<a href="{link}">{link[1:].title()}</a>' for link in PAGES)
        body = "".join(f"<p>{text.format(last_sailing=self.last_sailing)}</p>" for text in paragraphs)
        return (
            f'<!doctype html><html lang="en"><head><title>{title}</title></head><body><nav>{menu}</nav>'
            f"<main><article><h1>{title}</h1>{body}</article></main></body></html>"
        )

    def search(self, query: str) -> str:
        """A reply in SearXNG's format, with the pages that share the most words with `query` first."""
        wanted = _words(query)
        shared = {path: len(wanted & _words(" ".join(PAGES[path]))) for path in PAGES}
        found = sorted(filter(shared.get, PAGES), key=lambda path: -shared[path])
        return json.dumps(
            {"results": [{"url": self.origin + path, "title": PAGES[path][0]} for path in found]}
        )


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))


class _Handler(BaseHTTPRequestHandler):
    server: FerrySite

    def do_GET(self) -> None:
        url = urlsplit(self.path)
        if url.path == "/search":
            self._send(self.server.search(" ".join(parse_qs(url.query).get("q", []))), "application/json")
        elif url.path in PAGES:
            self._send(self.server.page(url.path), "text/html; charset=utf-8")
        else:
            self.send_error(404)

    def _send(self, text: str, content_type: str) -> None:
        body = text.encode()
        self.send_response(200)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        pass
