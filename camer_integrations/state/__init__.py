"""One user's memories in this process: what admission, retrieval and retention all work on.

Some terms that the modules share:

- Entry: a memory's stored fields (`entries.py`).
- Slot: a memory's position in the arrays of the user's `Index` (`index.py`).
- Label: a string such as "kind=plan", by which the index finds slots (`columns.py`).
- Round: one `recall`. Weights decay by rounds, not by time (`weights.py`).
- Archive: chunks of replies, tools' output and refused text, which are stored as entries marked `archived`.
"""
