import os
from datetime import UTC, datetime

import pytest
import time_machine
from hypothesis import settings

from camer_integrations import Camer
from tests.openai_server import OpenAIServer

os.environ.update(ANONYMIZED_TELEMETRY="False", HF_HUB_DISABLE_TELEMETRY="1", LANGSMITH_TRACING="false")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture
def camer():
    with Camer(":memory:") as memory:
        yield memory


@pytest.fixture
def clock():
    """`clock.shift(timedelta)` moves the time for this process."""
    with time_machine.travel(datetime.now(UTC)) as traveller:
        yield traveller


@pytest.fixture
def openai_server():
    with OpenAIServer() as server:
        yield server
