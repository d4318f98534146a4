"""What comes back: a user's index, the gate, ranking and the prompt block."""
