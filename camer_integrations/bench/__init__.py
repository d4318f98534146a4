"""The experiments behind `camer bench`. They are run from the command line; nothing here is public API."""
