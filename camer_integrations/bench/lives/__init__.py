"""Replay labelled lives, and count help beside harm."""
