"""Sessions as web pages. `views` reads records, and the macros in templates/ draw what it gives."""
