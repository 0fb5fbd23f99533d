"""The search server."""
