"""Camer's results in the forms that frameworks take."""

from concurrent.futures import Future
from typing import Any

from camer_integrations.adapter_core.options import Observer
from camer_integrations.records import Hit, Memory, Recalled, Remembered


def traced(result: object) -> dict[str, Any]:
    """For a tracer, which is a log: what happened, with no memory's text."""
    if isinstance(result, Recalled):
        hits = [{"id": hit.memory.id, "score": hit.score, "signals": dict(hit.signals)} for hit in result.hits]
        return {"hits": hits, "standing": [memory.id for memory in result.standing], "tokens": result.tokens}
    if isinstance(result, Remembered):
        decisions = [{"action": d.action, "code": d.code, "memory_id": d.memory_id} for d in result.decisions]
        return {"decisions": decisions, "llm_tokens": result.usage.total_tokens}
    return {"queued": True}


def observe(observer: Observer | None, user_id: str, result: Recalled | Remembered | Future[Remembered]) -> None:
    """The engine reports a failure in the background itself, at the user's next recall."""
    if observer and isinstance(result, Future):
        result.add_done_callback(lambda done: done.exception() or observer(user_id, done.result()))
    elif observer and not isinstance(result, Future):
        observer(user_id, result)


def details_of(hit: Hit) -> dict[str, Any]:
    """For a retriever. Nothing here depends on the query or the round."""
    memory = hit.memory
    return {
        "time_note": memory.time_note,
        "speaker": memory.speaker,
        "kind": memory.kind,
        "pinned": memory.pinned,
        "session_id": memory.session_id,
        "source_ids": list(memory.source_ids),
        "metadata": memory.metadata,
        "user_id": hit.user_id,
        "role": memory.role,
        "outdated_by": memory.outdated_by,
    }


def marked(memory: Memory, text: str) -> str:
    """A model is often shown a retriever's text alone, so the mark must be in it."""
    return f"{text} (outdated)" if memory.outdated_by else text
