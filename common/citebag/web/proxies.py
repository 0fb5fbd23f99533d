"""Which proxy, if any, a request goes through."""

import os
import re
from dataclasses import dataclass, field
from urllib.parse import unquote_to_bytes

from ada_url import URL

from citebag.config import Web
from citebag.model.errors import CitebagError
from citebag.web.guard import HostList
from citebag.web.urls import bare_host

SCHEMES = {"http": "http", "https": "https", "socks": "socks5", "socks5": "socks5", "socks5h": "socks5"}
SOCKS_PORT = "1080"


@dataclass(frozen=True)
class Proxy:
    url: str  # without credentials
    setting: str  # the config key or variable that named it
    login: tuple[bytes, bytes] | None = field(repr=False)


class Proxies:
    def __init__(self, web: Web) -> None:
        self._settings = {
            scheme: _variable(f"{scheme}_proxy", "all_proxy")
            if web.proxy is None
            else ("web.proxy", web.proxy)
            for scheme in ("http", "https")
        }
        exempt = [*web.no_proxy, *_variable("no_proxy")[1].replace(",", " ").split()]
        self._none = "*" in exempt
        by_port: dict[str, list[str]] = {}
        for entry in exempt:
            with_port = re.fullmatch(r"([^:]+|\[.+\]):(\d+)", entry)
            host, port = with_port.groups() if with_port else (entry, "")
            by_port.setdefault(port, []).append(host)
        self._exempt = {port: HostList(hosts) for port, hosts in by_port.items()}

    def choose(self, url: URL) -> Proxy | None:
        setting, value = self._settings[url.protocol[:-1]]
        if not value or self._none:
            return None
        ports = ("", url.port or ("443" if url.protocol == "https:" else "80"))
        if any(self._exempt[port].covers(bare_host(url)) for port in ports if port in self._exempt):
            return None
        return _parse(setting, value)


def login_of(url: URL) -> tuple[bytes, bytes] | None:
    if url.username or url.password:
        return unquote_to_bytes(url.username), unquote_to_bytes(url.password)
    return None


def _variable(*names: str) -> tuple[str, str]:
    for name in names:
        for spelling in (name, name.upper()):
            if value := os.environ.get(spelling, "").strip():
                return spelling, value
    return "", ""


def _parse(setting: str, value: str) -> Proxy:
    try:
        url = URL(value if "://" in value else f"http://{value}")
        scheme = SCHEMES[url.protocol[:-1]]
        if not url.hostname:
            raise ValueError("no host")
    except (ValueError, KeyError):
        remedy = "Write it as http://HOST:PORT, https://HOST:PORT or socks5://HOST:PORT."
        raise CitebagError("invalid_input", f"{setting} does not name a usable proxy", remedy) from None
    host = f"{url.hostname}:{url.port or SOCKS_PORT}" if scheme == "socks5" else url.host
    return Proxy(f"{scheme}://{host}", setting, login_of(url))
