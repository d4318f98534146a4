"""Small helpers that every layer uses: input checks, chat messages, fork safety and the ranking's weights."""
