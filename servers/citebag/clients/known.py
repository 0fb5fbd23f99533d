"""The clients that citebag knows."""

from citebag.clients.claude import ClaudeCode, ClaudeDesktop
from citebag.clients.client import Client
from citebag.clients.codex import Codex
from citebag.clients.opencode import OpenCode

CLIENTS: dict[str, Client] = {
    each.name: each for each in (ClaudeDesktop(), ClaudeCode(), Codex(), OpenCode())
}


def present() -> list[Client]:
    return [client for client in CLIENTS.values() if client.is_present()]
