"""The values that every layer shares: errors, records, pages, hits and the layout of a result."""
