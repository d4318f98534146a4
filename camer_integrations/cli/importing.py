"""`import`: replay chat logs through admission, and add notes and mem0's memories as they are."""

import hashlib
from collections import Counter
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from typing import TypeVar

import click
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from camer_integrations import Camer, Decision, Settings
from camer_integrations.admission.segment import sentences_of
from camer_integrations.cli import files
from camer_integrations.cli.chatlogs import DATE_ORDERS, Conversation, Log, Message, mem0, notes, read_log, read_sources
from camer_integrations.cli.options import Options, embedder_option, for_a_user, llm_option
from camer_integrations.cli.terminal import counted, print_outcome
from camer_integrations.engine.camer import runtime_of
from camer_integrations.stores.contract import chunks

Item = TypeVar("Item")

_CONTEXT_MESSAGES = 5  # how many earlier messages are passed along with each message
_ITEMS_AHEAD = 200  # how many messages or memories are embedded ahead of being stored
_CHARACTERS_AHEAD = 4000  # how much of each message is embedded ahead
_NOTES_PER_CALL = 1000
_OUTCOMES = ("kept", "merged", "rejected", "skipped", "forgotten")
# The outcome under which a decision's action is counted. Any other action is counted under its own name.
_OUTCOME_OF = {"admitted": "kept", "superseded": "kept", "forgot": "forgotten"}


@click.command("import", short_help="Remember from chat logs, exports, transcripts or notes.")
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

    FILE is an export of ChatGPT or Claude (its ZIP, folder or conversations files), Open WebUI or Google AI Studio; a
    transcript of Claude Code or Codex, or a folder of them; JSON or JSON Lines with OpenAI-style, LangChain,
    LlamaIndex or ShareGPT messages, or with mem0's memories; or notes in a .md or .txt file. All of it is checked
    before anything is stored. It is safe to interrupt and to repeat.
    """
    user = options.user
    log = read_log(read_sources(file), user, date_order)
    turns = [(c, index) for c in log.conversations for index, m in enumerate(c.messages) if m.role == "user"]
    counts: Counter[str] = Counter()
    try:
        # A "forget that" in an old chat may affect only the memories of that same conversation.
        settings = Settings(forget_requests="session")
        with options.open(create=True, embeds=True, settings=settings) as camer, _progress_bar() as bar:
            with closing(_embed_ahead(camer, turns, _sentences_to_embed)) as ready:
                for conversation, index in bar.track(ready, len(turns), description="Importing"):
                    counts.update(_replay_message(camer, user, conversation, index))
            with closing(_embed_ahead(camer, log.memories, lambda memory: [memory.text])) as memories:
                for memory in bar.track(memories, len(log.memories), description="Adding") if log.memories else ():
                    counts[_add_memory(camer, user, memory)] += 1
            for file_of_notes in bar.track(log.notes, description="Adding notes") if log.notes else ():
                counts.update(_add_notes(camer, user, file_of_notes))
    except KeyboardInterrupt as error:
        raise click.Abort(f"Interrupted after {_summary(counts)}. Run the same command to go on.") from error
    if counts["fallback"]:
        failed = counted(counts["fallback"], "message", "messages")
        click.echo(f"Warning: the LLM failed for {failed}, so the local scorer stood in.", err=True)
    if log.warning:
        click.echo(f"Warning: {log.warning}", err=True)
    _print_totals(options.json, log, len(turns), counts)


def _embed_ahead(
    camer: Camer, items: Sequence[Item], texts_of: Callable[[Item], list[str]]
) -> Generator[Item, None, None]:
    """Yield the items in order, while other cores embed the texts of those that come next.

    Storing has to go one item at a time, but embedding does not.
    """
    for batch in chunks(items, _ITEMS_AHEAD):
        reader = runtime_of(camer).models(for_writing=True).reader
        with reader.working_ahead(text for item in batch for text in texts_of(item)):
            yield from batch


def _sentences_to_embed(turn: tuple[Conversation, int]) -> list[str]:
    """Return the sentences to embed ahead for a message, given as its conversation and its index there."""
    conversation, index = turn
    found = sentences_of(conversation.messages[index].content[:_CHARACTERS_AHEAD])
    return [sentence.text for sentence in found if not sentence.refusal]


def _print_totals(as_json: bool, log: Log, messages: int, counts: Counter[str]) -> None:
    conversations, memories, note_count = (
        len(log.conversations),
        len(log.memories),
        sum(len(n.texts) for n in log.notes),
    )
    totals = {"conversations": conversations, "messages": messages} | {name: counts[name] for name in _OUTCOMES}
    optional = {"memories": memories, "notes": note_count, "withheld": log.withheld}
    optional |= {"of_other_users": log.of_other_users, "partial": bool(log.warning)}
    totals |= {name: count for name, count in optional.items() if count}
    read = [counted(memories)] if memories else []
    read += [counted(note_count, "note", "notes")] if note_count else []
    if conversations or not read:
        read.insert(0, f"{counted(messages, 'user message', 'user messages')} in {_conversations(conversations)}")
    left_out = f" Left out {_conversations(log.withheld)} marked as not to be remembered." if log.withheld else ""
    left_out += f" Left out {log.of_other_users:,} with another user's id." if log.of_other_users else ""
    print_outcome(as_json, totals, f"Read {' and '.join(read)}: {_summary(counts)}.{left_out}")


def _conversations(count: int) -> str:
    return counted(count, "conversation", "conversations")


def _add_memory(camer: Camer, user: str, memory: mem0.Memory) -> str:
    """Store one of mem0's memories without admission, and return the outcome to count."""
    if not memory.is_the_users or (memory.expires_at and memory.expires_at <= datetime.now(UTC)):
        return "rejected"
    # The key must end in "message_id". `scope_of` ignores such keys, whereas most others would put each memory in a
    # scope of its own, as a project's name does.
    tag = {"mem0_message_id": memory.id}
    if camer.count(user_id=user, where=tag):
        return "skipped"
    added = camer.add(
        memory.text,
        user_id=user,
        at=memory.at,
        metadata=tag,
        expires_at=memory.expires_at,
        remove_secrets=True,
        keys=_import_key("mem0", memory.id),
    )
    return "kept" if added else "skipped"


def _add_notes(camer: Camer, user: str, file: notes.Notes) -> Counter[str]:
    kept = 0
    for start in range(0, len(file.texts), _NOTES_PER_CALL):
        texts = file.texts[start : start + _NOTES_PER_CALL]
        keys = [_import_key("note", text) for text in texts]
        kept += len(camer.add(texts, user_id=user, at=file.at, remove_secrets=True, keys=keys))
    return Counter(kept=kept, skipped=len(file.texts) - kept)


def _import_key(kind: str, identity: str) -> str:
    """Return the key by which `add` recognises a text that was imported before.

    Stores keep these keys. If the formula changed, importing again would bring back what the user had forgotten.
    """
    return f"{kind}-{hashlib.sha256(identity.encode()).hexdigest()}"


def _progress_bar() -> Progress:
    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    return Progress(*columns, console=console, transient=True, disable=not console.is_terminal)


def _replay_message(camer: Camer, user: str, conversation: Conversation, index: int) -> list[str]:
    """Pass one message to `remember`, and return the outcomes to count.

    Each message gets its own call, because recency is measured from the time of the call.
    """
    message = conversation.messages[index]
    if not message.content:
        return ["skipped"]
    decisions = camer.remember(
        [_as_dict(message)],
        user_id=user,
        context=[_as_dict(earlier) for earlier in conversation.messages[max(index - _CONTEXT_MESSAGES, 0) : index]],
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
