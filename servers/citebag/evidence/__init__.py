"""The evidence server: tools that read the archive and never the network."""
