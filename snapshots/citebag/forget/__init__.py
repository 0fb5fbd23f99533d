"""Works out what forgetting something takes with it, and what stays."""
