"""The one path that every call takes, from MCP or the shell, and its recorder."""
