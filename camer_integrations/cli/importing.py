"""`import`: replay a chat log through admission."""

from collections import Counter
from pathlib import Path

import click
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from camer_integrations import Camer, Decision, Settings
from camer_integrations.cli import files
from camer_integrations.cli.chatlogs import DATE_ORDERS, Conversation, Message, mem0, read_log
from camer_integrations.cli.options import Options, embedder_option, for_a_user, llm_option
from camer_integrations.cli.terminal import counted, print_outcome

_CONTEXT = 5
_OUTCOMES = ("kept", "merged", "rejected", "skipped", "forgotten")
_OUTCOME_OF = {"admitted": "kept", "superseded": "kept", "forgot": "forgotten"}


@click.command("import", short_help="Remember from a chat log, or a ChatGPT or Claude export.")
@click.argument("file", type=files.INPUTS, nargs=-1, required=True)
@click.option(
    "--date-order",
    type=click.Choice(list(DATE_ORDERS), case_sensitive=False),
    help="How to read dates such as 01/02/2024: the order of day, month and year.",
)
@llm_option
@embedder_option
@for_a_user
def import_log(options: Options, file: tuple[Path, ...], date_order: str | None) -> None:
    """Keep what is worth keeping of a chat log, each message at its own time.

    FILE is a ChatGPT or Claude export (its ZIP, its folder or its conversations files), or JSON or JSON Lines with
    OpenAI-style, LangChain, LlamaIndex or ShareGPT messages, or with mem0's memories. All of it is checked before
    anything is stored. It is safe to interrupt and to repeat.
    """
    user = options.user
    conversations, memories, withheld = read_log(files.read_logs(file), date_order)
    memories = mem0.of_user(memories, user)
    turns = [(c, place) for c in conversations for place, message in enumerate(c.messages) if message.role == "user"]
    counts: Counter[str] = Counter()
    try:
        settings = Settings(forget_requests="session")
        with options.open(create=True, embeds=True, settings=settings) as camer, _progress_bar() as bar:
            for conversation, place in bar.track(turns, description="Importing"):
                counts.update(_replay(camer, user, conversation, place))
            for memory in bar.track(memories, description="Adding") if memories else ():
                counts[_add(camer, user, memory)] += 1
    except KeyboardInterrupt as error:
        raise click.Abort(f"Interrupted after {_summary(counts)}. Run the same command to go on.") from error
    if counts["fallback"]:
        failed = counted(counts["fallback"], "message", "messages")
        click.echo(f"Warning: the LLM failed for {failed}, so the local scorer stood in.", err=True)
    totals = {"conversations": len(conversations), "messages": len(turns)} | {name: counts[name] for name in _OUTCOMES}
    totals |= {name: count for name, count in {"memories": len(memories), "withheld": withheld}.items() if count}
    chats = f"{counted(len(turns), 'user message', 'user messages')} in {_conversations(len(conversations))}"
    read = " and ".join(
        [*([chats] if conversations or not memories else []), *([counted(len(memories))] if memories else [])]
    )
    left_out = f" Left out {_conversations(withheld)} marked as not to be remembered." if withheld else ""
    print_outcome(options.json, totals, f"Read {read}: {_summary(counts)}.{left_out}")


def _conversations(count: int) -> str:
    return counted(count, "conversation", "conversations")


def _add(camer: Camer, user: str, memory: mem0.Memory) -> str:
    # Under a key that names a message, which does not set the memory apart from the user's others.
    tag = {"mem0_message_id": memory.id}
    if camer.count(user_id=user, where=tag):
        return "skipped"
    camer.add(memory.text, user_id=user, at=memory.at, metadata=tag, remove_secrets=True)
    return "kept"


def _progress_bar() -> Progress:
    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    return Progress(*columns, console=console, transient=True, disable=not console.is_terminal)


def _replay(camer: Camer, user: str, conversation: Conversation, place: int) -> list[str]:
    """One call for each message, because recency is measured from the call's time. Returns what to count."""
    message = conversation.messages[place]
    if not message.content:
        return ["skipped"]
    decisions = camer.remember(
        [_as_dict(message)],
        user_id=user,
        context=[_as_dict(earlier) for earlier in conversation.messages[max(place - _CONTEXT, 0) : place]],
        session_id=conversation.id,
        at=message.at,
    ).decisions
    outcomes = [_outcome(decision) for decision in decisions] or ["rejected"]
    return [*outcomes, "fallback"] if any(decision.scorer == "fallback" for decision in decisions) else outcomes


def _as_dict(message: Message) -> dict[str, object]:
    return {"role": message.role, "content": message.content, "name": message.name, "id": message.id}


def _outcome(decision: Decision) -> str:
    return "skipped" if decision.code == "seen" else _OUTCOME_OF.get(decision.action, decision.action)


def _summary(counts: Counter[str]) -> str:
    return ", ".join(f"{counts[name]:,} {name}" for name in _OUTCOMES if counts[name] or name != "forgotten")
