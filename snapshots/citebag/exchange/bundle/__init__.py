"""Sessions in one file: a BagIt zip. docs/format.md specifies it."""
