"""`Camer` and the machinery of its verbs. `camer.py` has the verbs; each one with several steps has a module here."""
