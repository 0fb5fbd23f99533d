"""What the tools are written with: their signatures, their context and shared ways to show a page."""
