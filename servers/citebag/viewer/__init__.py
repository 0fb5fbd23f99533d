"""The archive as a web site on loopback. docs/viewer.md tells who gets in."""
