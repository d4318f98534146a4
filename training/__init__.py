"""The training examples, and the code that fits the shipped models to them. None of it is installed.

LABELS.md describes the examples. A *life* is what one person typed to an assistant over days or months. A *run* is one
example file, written in one go by a model. The sentences of a run resemble each other, so data is always split by run.
A *link* is a label that ties a sentence to an earlier one which it repeats, changes, corrects or asks to forget.
`fit.main` is the place to start reading.
"""
