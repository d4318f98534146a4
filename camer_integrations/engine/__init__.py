"""`Camer` and the code behind its public methods, or "verbs". Each verb with several steps has its own module."""
