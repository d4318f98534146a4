"""The one page that shows a user's memories: written to a file by `camer report`, and served live by `camer ui`."""
