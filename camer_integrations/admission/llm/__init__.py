"""The one LLM call of a `remember`. With no LLM, or for any sentence on which it fails, the local models decide.

Start with `review.py`. It builds the prompt (`prompt.py`), sends it (`asking.py`), parses the reply (`reply.py`), and
attaches an opinion to each statement (`opinions.py`, with `rewrites.py`).
"""
