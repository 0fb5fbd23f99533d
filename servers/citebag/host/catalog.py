"""The servers, as groups of tools."""

from collections.abc import Iterable

from citebag.evidence import tools as evidence
from citebag.fetch import tools as fetch
from citebag.search import tools as search
from citebag.toolkit.signature import Tool

GROUPS: dict[str, tuple[Tool, ...]] = {
    "search": search.TOOLS,
    "fetch": fetch.TOOLS,
    "evidence": evidence.TOOLS,
}


def tools_of(groups: Iterable[str]) -> dict[str, Tool]:
    wanted = set(groups)
    offered = [tool for group, tools in GROUPS.items() if group in wanted for tool in tools]
    return {tool.name: tool for tool in (*offered, *evidence.EVERYWHERE)}
