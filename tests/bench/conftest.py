import json
from pathlib import Path

import pytest


@pytest.fixture
def samples():
    """Two tiny model-written dialogues in LoCoMo's format."""
    return json.loads(Path(__file__).with_name("dialogues.json").read_bytes())


@pytest.fixture
def file_of(tmp_path):
    def write(content):
        path = tmp_path / "dialogues.json"
        path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
        return path

    return write
