"""Find the memories that a query needs, rank them, and write them as a block of text for the prompt.

Start with `search.py`. A slot is a memory's row number in an `Index`. A scope is a user, or a shared id whose memories
are searched with the user's. A successor is the later memory that changed an earlier one, or may have.
"""
