"""Replay labelled lives (what one person typed over months), and measure how Camer helps and how it harms."""
