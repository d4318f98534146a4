"""Admission: decide which sentences of a chat are worth keeping, and what each does to the user's memories.

Start with `statements.py`, for the types, and `pipeline.py`, for the steps. `engine/remember.py` runs the steps.
Nothing here writes to a store: changes are collected in a `PendingChanges`, which the engine commits.

Three local models are used. The reader gives each sentence a probability for each label in `models/labels.py`. The
comparer says how a sentence relates to a memory. The slower cross-encoder revises the comparer's uncertain answers.
"""
