"""The code server."""
