"""The files server: a versioned workspace, and the host folders that the user granted."""
