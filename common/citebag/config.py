"""The optional TOML configuration. docs/config.md describes every key."""

import difflib
import os
import re
import tomllib
from ipaddress import ip_network
from pathlib import Path
from typing import Annotated, Literal, get_args, get_origin

import msgspec
from msgspec import Meta, Struct, field

from citebag.model.errors import CitebagError

Positive = Annotated[float, Meta(gt=0, le=1e9)]
HOST_NAME = re.compile(r"[^\s:/*@.][^\s:/*@]*")
TOKEN_VARIABLE = "CITEBAG_TOKEN"  # of `serve --http`

# Each engine, with the variable that may hold its key. Named here so that start-up need not load any.
ENGINE_KEY_VARIABLES = {
    "brave": "BRAVE_API_KEY",
    "duckduckgo": None,
    "exa": "EXA_API_KEY",
    "searxng": None,
    "serper": "SERPER_API_KEY",
    "startpage": None,
    "tavily": "TAVILY_API_KEY",
    "wikipedia": None,
    "yahoo": None,
}


class Web(Struct, frozen=True):
    allow_hosts: tuple[str, ...] = ()
    block_hosts: tuple[str, ...] = ()
    robots: Literal["search", "always", "never"] = "search"
    per_host_rps: Annotated[float, Meta(ge=0, le=1e6)] = 4
    proxy: str | None = None  # None: as the environment says; empty: no proxy
    no_proxy: tuple[str, ...] = ()
    ca_file: str | None = None
    render: bool = True
    browser: str | None = None  # None: the first Chromium, Chrome or Edge found

    def __post_init__(self) -> None:
        # Dropping a port or a path here would open more than the user wrote.
        for entry in self.allow_hosts:
            if not HOST_NAME.fullmatch(entry):
                try:
                    ip_network(entry.strip("[]"), strict=False)
                except ValueError:
                    raise ValueError(
                        "allow_hosts takes names, IP addresses and CIDR ranges; no scheme, port or wildcard"
                    ) from None


class Search(Struct, frozen=True):
    engines: tuple[str, ...] = ()  # empty: the default chain
    fuse: Annotated[int, Meta(ge=1, le=10)] = 1  # how many engines' rankings are merged


class Engine(Struct, frozen=True):
    url: str | None = None
    key: str | None = None


class Code(Struct, frozen=True):
    sandbox: Literal["auto", "bubblewrap", "landlock", "seatbelt", "monty"] = "auto"
    index: str | None = None  # a package index's URL or a folder of wheels; None: as uv and pip are set up


class Files(Struct, frozen=True):
    read: tuple[str, ...] = ()  # host folders that a model may read
    semantic_model: str = "Xenova/all-MiniLM-L6-v2"  # with the semantic extra; or a folder; empty: none

    def __post_init__(self) -> None:
        # A relative one would grant something else in every project.
        if not all("\0" not in each and Path(os.path.expanduser(each)).is_absolute() for each in self.read):  # noqa: PTH111
            raise ValueError("read takes absolute paths, or ones that begin with ~")


class Limits(Struct, frozen=True):
    body_mb: Positive = 50
    fetch_s: Positive = 30
    redirects: Annotated[int, Meta(ge=0)] = 10
    search_wait_s: Positive = 5
    code_s: Positive = 50
    code_memory_mb: Positive = 2048
    code_output_mb: Positive = 10
    code_processes: Annotated[int, Meta(ge=1)] = 256
    code_disk_mb: Positive = 4096
    file_mb: Positive = 1024
    workspace_files: Annotated[int, Meta(ge=1)] = 100_000
    http_request_mb: Positive = 8
    http_idle_s: Positive = 1800
    http_interpreters: Annotated[int, Meta(ge=1)] = 64

    @property
    def file_bytes(self) -> int:
        return int(self.file_mb * 2**20)


class Config(Struct, frozen=True):
    web: Web = Web()
    search: Search = Search()
    engines: dict[str, Engine] = field(default_factory=dict)
    code: Code = Code()
    files: Files = Files()
    limits: Limits = Limits()
    path: str | None = None  # not a key: the file that this was read from, which no grant may expose

    @property
    def secrets(self) -> tuple[str, ...]:
        """The values that must reach no result, log or record."""
        keys = [engine.key or "" for engine in self.engines.values()]
        keys += map(_key_in_environment, ENGINE_KEY_VARIABLES)
        keys.append(os.environ.get(TOKEN_VARIABLE, "").strip())
        # A shorter one is a placeholder, and in every text.
        return tuple(key for key in keys if len(key) >= 6)

    def engine_key(self, name: str) -> str:
        """From the config, else from the environment; empty if neither has one."""
        return (self.engines.get(name, Engine()).key or "").strip() or _key_in_environment(name)


def _key_in_environment(engine: str) -> str:
    variable = ENGINE_KEY_VARIABLES[engine]
    return os.environ.get(variable, "").strip() if variable else ""


def check_engine_names(config: Config) -> None:
    for name in (*config.search.engines, *config.engines):
        if name not in ENGINE_KEY_VARIABLES:
            nearest = difflib.get_close_matches(name.lower(), ENGINE_KEY_VARIABLES, n=1, cutoff=0)[0]
            remedy = f"Did you mean {nearest}? The engines are {', '.join(ENGINE_KEY_VARIABLES)}."
            raise CitebagError("invalid_input", f"the config names an unknown engine, {name[:60]}", remedy)


def default_store() -> Path:
    import platformdirs

    return platformdirs.user_data_path("citebag", appauthor=False) / "archive"


def default_config() -> Path:
    import platformdirs

    return platformdirs.user_config_path("citebag", appauthor=False) / "config.toml"


def load(path: Path | None) -> Config:
    """Read `path`, or the platform's file if there is one."""
    if path is None:
        return load(default_config()) if default_config().exists() else Config()
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        _refuse_unknown_keys(table, Config, "")
        config = msgspec.convert(table | {"path": str(path.absolute())}, Config)
        check_engine_names(config)
        return config
    except UnicodeDecodeError:
        raise CitebagError("invalid_input", f"{path} is not UTF-8", "Save it as UTF-8.") from None
    except OSError as error:
        cause = f"the config file {path} cannot be read ({error.strerror})"
        raise CitebagError("invalid_input", cause, "Check --config and CITEBAG_CONFIG.") from None
    except ValueError as error:
        cause = f"{path}: {str(error).replace('`$.', '`')}"
        raise CitebagError("invalid_input", cause, "Correct the config file.") from None


def _refuse_unknown_keys(table: object, shape: object, prefix: str) -> None:
    if not isinstance(table, dict):
        return
    if get_origin(shape) is dict:
        known = dict.fromkeys(table, get_args(shape)[1])
    elif isinstance(shape, type) and issubclass(shape, Struct):
        known = {member.name: member.type for member in msgspec.structs.fields(shape)}
        if shape is Config:
            del known["path"]
    else:
        return
    for key, value in table.items():
        if key not in known:
            nearest = difflib.get_close_matches(key.lower(), known, n=1, cutoff=0)[0]
            raise ValueError(f"unknown key {prefix}{key}; the nearest known one is {prefix}{nearest}")
        _refuse_unknown_keys(value, known[key], f"{prefix}{key}.")
