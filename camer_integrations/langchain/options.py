"""Whose memory a run uses, and with what scope."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from langchain_core.runnables import RunnableConfig, RunnableLambda

from camer_integrations import InputError
from camer_integrations.adapter_core.options import Scope
from camer_integrations.adapter_core.results import trace_summary

Result = TypeVar("Result")


def checked_user(user_id: object) -> str:
    if user_id is None:
        raise InputError(
            "Camer does not know whose memory to use. Give user_id= to the constructor, or run with "
            "context={'user_id': ...} or config={'configurable': {'user_id': ...}}."
        )
    if not isinstance(user_id, str) or not user_id.strip():
        raise InputError(f"user_id must be a non-empty string, not {user_id!r:.60}.")
    return user_id


def named_user(context: object, config: RunnableConfig) -> Any:
    """The user id in the run's context, or else in its config, or None. It is not validated."""
    in_context = context.get("user_id") if isinstance(context, Mapping) else getattr(context, "user_id", None)
    return config.get("configurable", {}).get("user_id") if in_context is None else in_context


def user_of_run(fixed: str | None, context: object, config: RunnableConfig, fallback: str | None = None) -> str:
    """The first user id that is set: the constructor's (`fixed`), the run's, or the fallback."""
    candidates = (fixed, named_user(context, config), fallback)
    return checked_user(next((user_id for user_id in candidates if user_id is not None), None))


def scope_of_run(scope: Scope, context: object, config: RunnableConfig) -> Scope:
    return scope.resolved(config.get("configurable", {}) if context is None else context)


def is_inside_a_tool(config: RunnableConfig) -> bool:
    """Whether a tool call started this run, in which case a model wrote its "human" messages.

    An older langchain-core does not set `lc_tool_call_id`, so the enclosing graph nodes are checked too.
    """
    metadata = config.get("metadata", {})
    enclosing = str(metadata.get("langgraph_checkpoint_ns", "")).split("|")[:-1]
    return "lc_tool_call_id" in metadata or any(node.startswith("tools:") for node in enclosing)


def in_trace(name: str, user_id: str, call: Callable[[], Result]) -> Result:
    """Run the call as a traced step of the current run. The trace gets only a summary, with no memory text."""
    results: list[Result] = []

    def step(_: object) -> dict[str, Any]:
        results.append(call())
        return trace_summary(results[0])

    RunnableLambda(step, name=name).invoke({"user_id": user_id})
    return results[0]
