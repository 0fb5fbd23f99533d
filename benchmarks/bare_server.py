"""The least that a server on the official SDK can be: the floor for start-up and for a call."""

from mcp.server import MCPServer

server = MCPServer("bare", log_level="WARNING")


@server.tool()
def nothing() -> str:
    """Do nothing."""
    return "done"


if __name__ == "__main__":
    server.run()
