"""HTML to Markdown. Its modules load parsers, so only workers import them."""
