"""Embedders, keyword extractors, rerankers, LLM clients and the four models that are fitted on the examples."""
