"""One user's memories in this process: what admission, retrieval and retention all work on."""
