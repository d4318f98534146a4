"""Clients for OpenAI and for any server that speaks its protocol."""

import os
import time
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from camer_integrations.common import validation
from camer_integrations.errors import InputError, ModelError, needs_extra
from camer_integrations.models.async_openai import call_async

Schema = dict[str, Any]

_EMBEDDING_TIMEOUT = 60
_SHORT_TEXT = 100  # characters: a text that no server refuses for its size
# The default limit on a reply's tokens, and the higher one for a model that spends them on reasoning.
_REPLY_TOKENS, _REASONING_TOKENS = 2000, 16_000
# The two names that servers use for that limit.
_CAP_OPTIONS = ("max_completion_tokens", "max_tokens")
_RATE_RETRIES = 2


class Reply(NamedTuple):
    text: str
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


def _connect(base_url: str | None, api_key: str | None) -> Any:
    with needs_extra("openai"):
        import openai
    if base_url and not api_key:
        api_key = "unused"  # local servers need no key, and must not be sent OPENAI_API_KEY
    api_key = api_key or os.environ.get("OPENAI_API_KEY") or ("unused" if os.environ.get("OPENAI_BASE_URL") else None)
    if not api_key:
        raise InputError("No OpenAI key: set OPENAI_API_KEY, or pass api_key=, or base_url= for a local server.")
    return openai.OpenAI(base_url=base_url, api_key=api_key)


def _send(client: Any, method: str, **arguments: Any) -> Any:
    """Call a method such as "embeddings.create" on a client, which may be synchronous or asynchronous."""
    import openai

    def request(sender: Any) -> Any:
        return attrgetter(method)(sender)(**arguments)

    return call_async(client, request) if isinstance(client, openai.AsyncOpenAI) else request(client)


class OpenAIChat:
    """A chat model for `Camer(llm=...)`. `client` is an openai client of your own; `options` go with each request."""

    def __init__(
        self,
        model: str,
        *,
        base_url: str | None = None,
        api_key: str | None = None,
        client: Any = None,
        options: dict[str, Any] | None = None,
    ) -> None:
        self.model = validation.name(model, "model")
        self._client = client or _connect(base_url, api_key)
        self._options = {"store": False, "max_completion_tokens": _REPLY_TOKENS} | (options or {})
        self._has_own_cap = any(name in (options or {}) for name in _CAP_OPTIONS)
        self._formats = ["json_schema", "json_object"]

    def _complete(self, prompt: str, schema: Schema | None, timeout: float) -> Reply:
        """Ask the model. If it reaches our default token limit before it begins the JSON, raise the limit and retry."""
        deadline = time.monotonic() + timeout
        reply, is_truncated = read_completion(self._create(prompt, schema, deadline))
        caps = {name: _REASONING_TOKENS for name in _CAP_OPTIONS if self._options.get(name) == _REPLY_TOKENS}
        if not (is_truncated and caps and not self._has_own_cap and "{" not in reply.text.rpartition("</think>")[2]):
            return reply
        # Reasoning used up the tokens and would do so again, so later calls keep the higher limit.
        self._options = self._options | caps
        second, _ = read_completion(self._create(prompt, schema, deadline))
        counts = (None if a is None or b is None else a + b for a, b in zip(reply[1:], second[1:], strict=True))
        return Reply(second.text, *counts)

    def _create(self, prompt: str, schema: Schema | None, deadline: float) -> Any:
        """Send the request, and retry after a rate limit.

        If the server refuses an option or a response format by name, go on without it, in later calls too.
        """
        import openai

        messages, options, formats = [{"role": "user", "content": prompt}], self._options, self._formats
        # `retries` counts down the retries left for rate limits. The further attempts are for dropping what is refused.
        for retries in (*range(_RATE_RETRIES, 0, -1), *[0] * (len(options) + 4)):
            body = _response_format(schema, formats) | options
            client = self._client.with_options(timeout=max(deadline - time.monotonic(), 0.001), max_retries=0)
            try:
                return _send(client, "chat.completions.create", model=self.model, messages=messages, extra_body=body)
            except openai.RateLimitError as error:
                retry_after = error.response.headers.get("retry-after", "")
                wait = float(retry_after) if retry_after.replace(".", "", 1).isdigit() else 0.5
                if not retries or time.monotonic() + wait >= deadline or error.code == "insufficient_quota":
                    raise
                time.sleep(wait)
            except (openai.BadRequestError, openai.UnprocessableEntityError) as error:
                refused = {name for name in options if name in error.response.text}
                if refused:
                    kept = {name: value for name, value in options.items() if name not in refused}
                    if "max_completion_tokens" in refused:
                        kept.setdefault("max_tokens", options["max_completion_tokens"])
                    self._options = options = kept
                elif schema and formats and any(word in error.response.text for word in ("response_format", "schema")):
                    self._formats = formats = formats[1:]
                else:
                    raise
        raise ModelError(f"The server refuses every form of the request for {self.model}.")


def _response_format(schema: Schema | None, formats: list[str]) -> dict[str, Any]:
    if not (schema and formats):
        return {}
    described = {"json_schema": {"name": schema["title"], "strict": True, "schema": schema}}
    return {"response_format": {"type": formats[0]} | (described if formats[0] == "json_schema" else {})}


def read_completion(response: Any) -> tuple[Reply, bool]:
    """The reply, and whether it was truncated.

    Any field may be missing, because the SDK validates nothing: a proxy's HTML page arrives as a string.
    """
    [choice, *_], usage = getattr(response, "choices", None) or [None], getattr(response, "usage", None)
    text = getattr(getattr(choice, "message", None), "content", None) or ""
    if isinstance(text, list):  # some servers return a reasoning model's content as a list of parts
        text = "".join(part.get("text", "") for part in text if isinstance(part, dict) and part.get("type") == "text")
    reply = Reply(text, getattr(usage, "prompt_tokens", None), getattr(usage, "completion_tokens", None))
    return reply, getattr(choice, "finish_reason", None) == "length"


class OpenAIEmbeddings:
    """An embedding model for `Camer(embedder=...)`. Input that a server refuses as too large is resent in halves."""

    def __init__(
        self,
        model: str,
        *,
        base_url: str | None = None,
        api_key: str | None = None,
        client: Any = None,
        batch_size: int = 64,
    ) -> None:
        self.model = validation.name(model, "model")
        if not validation.count(batch_size, "batch_size"):
            raise InputError("batch_size must be 1 or more.")
        self._batch_size = batch_size
        self._client = client or _connect(base_url, api_key).with_options(timeout=_EMBEDDING_TIMEOUT)

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        starts = range(0, len(texts), self._batch_size)
        return [vector for start in starts for vector in self._embed(texts[start : start + self._batch_size])]

    def _embed(self, texts: list[str]) -> list[list[float]]:
        import openai

        try:
            response = _send(self._client, "embeddings.create", model=self.model, input=texts, encoding_format="float")
        except openai.APIStatusError as error:
            is_for_size = error.status_code in (400, 413, 422) or "too large" in error.response.text
            if not is_for_size or (len(texts) == 1 and len(texts[0]) <= _SHORT_TEXT):
                raise
            if len(texts) > 1:
                return self._embed(texts[: len(texts) // 2]) + self._embed(texts[len(texts) // 2 :])
            middle = len(texts[0]) // 2
            return [np.mean(self._embed([texts[0][:middle], texts[0][middle:]]), axis=0).tolist()]
        if not getattr(response, "data", None):
            raise ModelError(f"The server's reply for {self.model} holds no embeddings; check base_url.")
        return [item.embedding for item in sorted(response.data, key=lambda item: item.index or 0)]
