import pytest

from camer_integrations import Camer, OpenAIChat


@pytest.fixture
def camer(openai_server):
    with Camer(":memory:", llm=OpenAIChat("m", base_url=openai_server.url)) as memory:
        yield memory


@pytest.fixture
def script(openai_server):
    """The server's next replies. After the last, it has no opinion."""

    def replies(*texts):
        remaining = iter(texts)
        openai_server.respond = lambda request: next(remaining, '{"items": []}')

    replies()
    return replies
