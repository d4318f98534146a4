"""How long memories last: reinforcement and decay, eviction past capacity, and deletion of what has expired."""
