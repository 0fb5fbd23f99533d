"""Sessions going out of the archive and coming in."""
