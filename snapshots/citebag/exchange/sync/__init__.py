"""Shares sessions through an S3 bucket. docs/sync.md gives the layout and the order of writes."""
