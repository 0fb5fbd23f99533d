"""The parts of the browser that need Playwright. They are imported at the first rendering."""
