"""Ranked passages from the workspace and the granted folders."""
