"""Programs that make the weights that citebag ships."""
