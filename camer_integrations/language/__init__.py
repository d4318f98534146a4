"""Words, sentences, dates and secrets: text handling that needs no model."""
