"""Bytes to Markdown, Markdown to passages, passages to a ranking."""
