"""Turns a URL into a snapshot."""
