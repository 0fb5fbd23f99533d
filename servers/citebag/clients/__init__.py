"""Registers citebag in MCP clients, and starts them for one run."""
