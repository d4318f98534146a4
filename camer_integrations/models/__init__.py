"""Embedders, keyword extractors, rerankers, LLM clients and the classifier fitted on the example sentences."""
