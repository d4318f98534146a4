import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

KINDS = ["sqlite", "postgres", "chroma-folder", "chroma-server"]


@contextmanager
def child(script, *arguments):
    """A Python process, killed on leaving."""
    command, root = [sys.executable, "-c", script, *map(str, arguments)], Path(__file__).parents[2]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, cwd=root) as process:
        try:
            yield process
        finally:
            process.kill()
