"""The one LLM call of a `remember`. Without it, or wherever it fails, the local decision stands."""
