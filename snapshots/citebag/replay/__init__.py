"""The frozen web of recorded sessions."""
