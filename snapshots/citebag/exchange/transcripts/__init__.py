"""Reads what clients keep of a conversation into a session's events. docs/transcripts.md describes it."""
