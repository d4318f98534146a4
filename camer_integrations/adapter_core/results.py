"""Camer's results in the forms that frameworks take."""

from concurrent.futures import Future
from typing import Any

from camer_integrations.adapter_core.options import Observer
from camer_integrations.records import Hit, Memory, Recalled, Remembered


def trace_summary(result: object) -> dict[str, Any]:
    """Summarise a result for a trace. Traces are logs, so the summary has ids and scores but no memory text."""
    if isinstance(result, Recalled):
        hits = [{"id": hit.memory.id, "score": hit.score, "signals": dict(hit.signals)} for hit in result.hits]
        return {"hits": hits, "standing": [memory.id for memory in result.standing], "tokens": result.tokens}
    if isinstance(result, Remembered):
        decisions = [{"action": d.action, "code": d.code, "memory_id": d.memory_id} for d in result.decisions]
        return {"decisions": decisions, "llm_tokens": result.usage.total_tokens}
    return {"queued": True}


def observe(observer: Observer | None, user_id: str, result: Recalled | Remembered | Future[Remembered]) -> None:
    """Pass a result to the observer, once it is ready.

    A failure in the background is skipped here, because the engine reports it at the user's next recall.
    """
    if observer and isinstance(result, Future):
        result.add_done_callback(lambda done: done.exception() or observer(user_id, done.result()))
    elif observer and not isinstance(result, Future):
        observer(user_id, result)


def details_of(hit: Hit) -> dict[str, Any]:
    """The metadata that both retrievers give a hit. None of it changes with the query, or as weights decay."""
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


def mark_if_outdated(memory: Memory, text: str) -> str:
    """Add "(outdated)" to the text itself, since a model is often shown a retriever's text without its metadata."""
    return f"{text} (outdated)" if memory.outdated_by else text
