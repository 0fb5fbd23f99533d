"""Versioned file trees, and the working folders that hold their newest versions."""
