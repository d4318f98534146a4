"""Clients for OpenAI and for any server that speaks its protocol."""

import os
from typing import Any, NamedTuple

from camer_integrations import inputs
from camer_integrations.errors import InputError, ModelError, needs_extra

_EMBEDDING_BATCH = 64
_EMBEDDING_TIMEOUT = 60
_MAX_REPLY_TOKENS = 2000  # reasoning counts against it, so it is far above what the reply needs


class Reply(NamedTuple):
    text: str
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


def _connect(base_url: str | None, api_key: str | None) -> Any:
    with needs_extra("openai"):
        import openai
    if base_url and not api_key:
        api_key = "unused"  # local servers need none, and OPENAI_API_KEY is not theirs to see
    api_key = api_key or os.environ.get("OPENAI_API_KEY") or ("unused" if os.environ.get("OPENAI_BASE_URL") else None)
    if not api_key:
        raise InputError("No OpenAI key: set OPENAI_API_KEY, or pass api_key=, or base_url= for a local server.")
    return openai.OpenAI(base_url=base_url, api_key=api_key)


class OpenAIChat:
    """A chat model for `Camer(llm=...)`. `client` is an `openai.OpenAI` of your own; `options` go with each request."""

    def __init__(
        self,
        model: str,
        *,
        base_url: str | None = None,
        api_key: str | None = None,
        client: Any = None,
        options: dict[str, Any] | None = None,
    ) -> None:
        self.model = inputs.name(model, "model")
        self._client = client or _connect(base_url, api_key)
        self._options = {"store": False, "max_completion_tokens": _MAX_REPLY_TOKENS} | (options or {})

    def _complete(self, prompt: str, timeout: float) -> Reply:
        response = self._create(prompt, timeout)
        # The SDK validates nothing: any part may be missing, and a proxy's page arrives as a string.
        choices = getattr(response, "choices", None)
        text = getattr(getattr(choices[0], "message", None), "content", None) if choices else None
        usage = getattr(response, "usage", None)
        return Reply(text or "", getattr(usage, "prompt_tokens", None), getattr(usage, "completion_tokens", None))

    def _create(self, prompt: str, timeout: float) -> Any:
        """When a server refuses an optional parameter by name, go on without it, in later calls too."""
        import openai

        client = self._client.with_options(timeout=timeout, max_retries=0)
        options = self._options
        while True:
            try:
                messages = [{"role": "user", "content": prompt}]
                return client.chat.completions.create(model=self.model, messages=messages, extra_body=options)
            except (openai.BadRequestError, openai.UnprocessableEntityError) as error:
                refused = {name for name in options if name in error.response.text}
                if not refused:
                    raise
                kept = {name: value for name, value in options.items() if name not in refused}
                if "max_completion_tokens" in refused:
                    kept.setdefault("max_tokens", options["max_completion_tokens"])
                self._options = options = kept


class OpenAIEmbeddings:
    """An embedding model for `Camer(embedder=...)`."""

    def __init__(
        self, model: str, *, base_url: str | None = None, api_key: str | None = None, client: Any = None
    ) -> None:
        self.model = inputs.name(model, "model")
        self._client = client or _connect(base_url, api_key).with_options(timeout=_EMBEDDING_TIMEOUT)

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        vectors = []
        for start in range(0, len(texts), _EMBEDDING_BATCH):
            batch = texts[start : start + _EMBEDDING_BATCH]
            response = self._client.embeddings.create(model=self.model, input=batch, encoding_format="float")
            if not getattr(response, "data", None):
                raise ModelError(f"The server's reply for {self.model} holds no embeddings; check base_url.")
            vectors += [item.embedding for item in sorted(response.data, key=lambda item: item.index or 0)]
        return vectors
