"""The fetch server."""
