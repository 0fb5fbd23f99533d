"""`citebag rerun`: whether a session's code gives the same results again."""
