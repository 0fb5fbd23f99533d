"""Where wheels come from: the user's settings for citebag, uv and pip, as variables for uv."""

import configparser
import os
import sys
from contextlib import suppress
from pathlib import Path

import platformdirs

from citebag.config import Config

# uv's other variables could change what is installed, where, or how.
_UV_KEPT = (
    *("UV_INDEX", "UV_DEFAULT_INDEX", "UV_EXTRA_INDEX_URL", "UV_FIND_LINKS", "UV_EXCLUDE_NEWER"),
    *("UV_CONFIG_FILE", "UV_NO_CONFIG", "UV_OFFLINE", "UV_HTTP_", "UV_KEYRING_PROVIDER"),
    *("UV_INSECURE_HOST", "UV_NATIVE_TLS", "UV_SYSTEM_CERTS"),
)
_INDEXES = ("UV_INDEX", "UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL", "UV_FIND_LINKS")
_PROXIES = ("http_proxy", "https_proxy", "all_proxy")
_FROM_PIP = {
    "cert": "SSL_CERT_FILE",
    "client-cert": "SSL_CLIENT_CERT",
    "trusted-host": "UV_INSECURE_HOST",
    "extra-index-url": "UV_EXTRA_INDEX_URL",
    "index-url": "UV_INDEX_URL",
}


def settings(config: Config) -> tuple[list[str], dict[str, str]]:
    """uv's flags and variables. An address may hold a password, so none is a flag."""
    pip, flags = _pip_settings(), []
    variables = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("UV_", "PYTHON", "VIRTUAL_ENV", "CONDA_")) or name.startswith(_UV_KEPT)
    }
    for key, name in _FROM_PIP.items():
        if pip.get(key):
            variables.setdefault(name, " ".join(pip[key].splitlines()).strip())
    if links := pip.get("find-links", "").split():
        variables.setdefault("UV_FIND_LINKS", ",".join(filter(_reachable, links)))
    if pip.get("extra-index-url"):  # as pip does, look further if an index lacks the version
        variables.setdefault("UV_INDEX_STRATEGY", "unsafe-first-match")
    no_index = pip.get("no-index", "").lower() in ("1", "true", "yes", "on")

    if index := config.code.index:
        variables = {name: value for name, value in variables.items() if name not in _INDEXES}
        variables.pop("UV_CONFIG_FILE", None)
        flags.append("--no-config")
        if no_index := "://" not in index:
            variables["UV_FIND_LINKS"] = Path(index).expanduser().absolute().as_uri()
        else:
            variables["UV_DEFAULT_INDEX"] = index
    variables = {name: value for name, value in variables.items() if value}
    return flags + ["--no-index"] * no_index, _connecting(config, pip, variables)


def _connecting(config: Config, pip: dict[str, str], variables: dict[str, str]) -> dict[str, str]:
    web = config.web
    if (proxy := pip.get("proxy") or None if web.proxy is None else web.proxy) is not None:
        variables = {name: value for name, value in variables.items() if name.lower() not in _PROXIES}
        variables |= {name.upper(): proxy for name in _PROXIES if proxy}
    if web.no_proxy:
        exempt = filter(None, (*web.no_proxy, variables.pop("no_proxy", "") or variables.get("NO_PROXY")))
        variables["NO_PROXY"] = ",".join(exempt)
    if web.ca_file:
        variables["SSL_CERT_FILE"] = str(Path(web.ca_file).expanduser().absolute())
    elif bundle := variables.get("REQUESTS_CA_BUNDLE"):
        variables.setdefault("SSL_CERT_FILE", bundle)
    # A company's own authority is in the system's store.
    return {"UV_SYSTEM_CERTS": "1"} | variables


def _reachable(link: str) -> bool:
    """pip passes over a missing folder, where uv would fail."""
    return "://" in link or Path(link).exists()


def _pip_settings() -> dict[str, str]:
    named = os.environ.get("PIP_CONFIG_FILE")
    folders: list[str | Path] = [
        *platformdirs.site_config_dir("pip", multipath=True).split(os.pathsep),
        "/etc",
        Path.home() / ".pip",
        Path.home() / ".config" / "pip",
        platformdirs.user_config_path("pip"),
        sys.prefix,
    ]
    files: list[str | Path] = [*(Path(folder, "pip.conf") for folder in folders), *filter(None, [named])]
    parser = configparser.RawConfigParser(strict=False)
    for file in files if named != os.devnull else ():
        with suppress(configparser.Error, UnicodeDecodeError):
            parser.read(file, encoding="utf-8-sig")
    pairs = [pair for section in ("global", "install") if section in parser for pair in parser.items(section)]
    pairs += ((name[4:], value) for name, value in os.environ.items() if name.startswith("PIP_"))
    return {key.lower().replace("_", "-"): value for key, value in pairs}
