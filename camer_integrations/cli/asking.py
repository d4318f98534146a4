"""`remember`, `search`, `profile` and `explain`: put a text to Camer and show what it makes of it."""

from collections.abc import Sequence
from typing import Any

import click

from camer_integrations import Decision, Memory, Policy, Recalled
from camer_integrations.cli.options import (
    Options,
    embedder_option,
    for_a_user,
    llm_option,
    metadata_option,
    shared_option,
    where_option,
)
from camer_integrations.cli.terminal import fields_of, print_json, print_line, print_outcome, print_table, wording


def _not_blank(_: click.Context, __: click.Parameter, value: str) -> str:
    if not value.strip():
        raise click.BadParameter("it is empty.")
    return value


_limit_option = click.option(
    "-k", "--limit", type=click.IntRange(1), default=5, show_default=True, metavar="N", help="The most hits to show."
)


@click.command()
@click.argument("text", callback=_not_blank)
@click.option("--as-is", is_flag=True, help="Store the text as given, without asking whether it is worth keeping.")
@metadata_option
@llm_option
@embedder_option
@for_a_user
def remember(options: Options, text: str, as_is: bool, metadata: dict[str, Any]) -> None:
    """Keep what is worth keeping of TEXT, and say why."""
    user = options.user
    with options.open(create=True, embeds=True) as camer:
        if as_is:
            [memory] = camer.add(text, user_id=user, metadata=metadata)
            print_outcome(options.json, memory, f"Stored as {memory.id}.")
            return
        result = camer.remember(text, user_id=user, metadata=metadata)
    if options.json:
        print_json(result)
        return
    for decision in result.decisions:
        _print_decision(decision)
        if decision.memory_id:
            print_line(f"Id: {decision.memory_id}", "dim", indent=2)
    if not result.decisions:
        print_line("Nothing in the text can be kept.")


@click.command()
@click.argument("query", callback=_not_blank)
@_limit_option
@shared_option
@where_option
@embedder_option
@for_a_user
def search(options: Options, query: str, limit: int, shared: tuple[str, ...], where: dict[str, Any]) -> None:
    """Show what QUERY would recall. Nothing changes."""
    user = options.user
    with options.open(embeds=True) as camer:
        found = camer.search(query, user_id=user, k=limit, shared=shared, where=where)
    if options.json:
        print_json(_fields_with_ranks(found))
        return
    rows = [(hit.memory.id, str(hit.memory.said_at.date()), f"{hit.score:.2f}") for hit in found.hits]
    _print_hits(("Id", "Said", "Score"), rows, found, user)
    _print_standing(found.standing)


@click.command()
@click.option("--max-tokens", type=click.IntRange(1), default=500, show_default=True, metavar="N", help="Its budget.")
@shared_option
@where_option
@embedder_option
@for_a_user
def profile(options: Options, max_tokens: int, shared: tuple[str, ...], where: dict[str, Any]) -> None:
    """Show the user's current core facts, as an agent gets them."""
    with options.open(embeds=True) as camer:
        found = camer.profile(user_id=options.user, max_tokens=max_tokens, shared=shared, where=where)
    if options.json:
        print_json(found)
    elif found.memories:
        rows = [(m.id, str(m.said_at.date()), ", ".join(m.topics), wording(m)) for m in found.memories]
        print_table(("Id", "Said", "Topics", "Memory"), rows)
    else:
        print_line("No core facts are known yet.")


@click.command(short_help="Show the numbers behind a search or a decision.")
@click.argument("text", callback=_not_blank)
@click.option("--query", "as_query", is_flag=True, help="Only explain TEXT as a query.")
@click.option("--text", "as_text", is_flag=True, help="Only explain TEXT as something to remember.")
@_limit_option
@shared_option
@llm_option
@embedder_option
@for_a_user
def explain(options: Options, text: str, as_query: bool, as_text: bool, limit: int, shared: tuple[str, ...]) -> None:
    """Show the numbers behind what Camer would do with TEXT. Nothing changes.

    As a query: each hit's rank, gate, weight, and the signals that make its score. As something to remember: the
    five factors and the decision. Both are shown unless you choose one.
    """
    user = options.user
    with options.open(embeds=True) as camer:
        found = camer.search(text, user_id=user, k=limit, shared=shared) if as_query or not as_text else None
        assessed = camer.assess(text, user_id=user) if as_text or not as_query else None
    settings = camer.settings
    if options.json:
        recall = _fields_with_ranks(found) | {"gate_threshold": settings.gate_threshold} if found else {}
        print_json(recall | (fields_of(assessed) | {"policy": settings.policy} if assessed else {}))
        return
    if found:
        _explain_hits(found, settings.gate_threshold, user)
    if found and assessed:
        print_line()
    if assessed:
        _explain_decisions(assessed.decisions, settings.policy)


def _fields_with_ranks(found: Recalled) -> dict[str, object]:
    """Return the result's fields for JSON output, with a rank added to each hit."""
    return fields_of(found) | {"hits": [{"rank": rank} | fields_of(hit) for rank, hit in enumerate(found.hits, 1)]}


def _print_hits(headers: tuple[str, ...], rows: Sequence[tuple[str, ...]], found: Recalled, user: str) -> None:
    if found.hits:
        with_text = [
            (*row, f"{f'[from {hit.user_id}] ' * (hit.user_id != user)}{wording(hit.memory)}")
            for row, hit in zip(rows, found.hits, strict=True)
        ]
        print_table((*headers, "Memory"), with_text)
    else:
        print_line("No memory matches.")


def _print_standing(instructions: list[Memory]) -> None:
    if instructions:
        print_line()
        print_table(("Id", "Standing instruction, in every prompt"), [(m.id, wording(m)) for m in instructions])


def _print_decision(decision: Decision) -> None:
    print_line(f"{decision.action.capitalize()}: {decision.text}")
    print_line(decision.reason, "dim", indent=2)


def _explain_hits(found: Recalled, gate_threshold: float, user: str) -> None:
    print_line("As a query", "bold underline")
    rows = [
        (
            str(rank),
            *(f"{number:.2f}" for number in (hit.score, hit.cosine, hit.jaccard)),
            f"{hit.gate:.2f}{'*' if hit.activated else ''}",
            f"{hit.memory.weight:.2f}",
        )
        for rank, hit in enumerate(found.hits, 1)
    ]
    _print_hits(("Rank", "Score", "Cosine", "Overlap", "Gate", "Weight"), rows, found, user)
    for rank, hit in enumerate(found.hits, 1):
        parts = ", ".join(f"{name} {value:+.2f}" for name, value in hit.signals.items() if abs(value) >= 0.005)
        print_line(f"Score of {rank}: {parts}", "dim")
    if any(hit.activated for hit in found.hits):
        print_line(f"* Above the gate's {gate_threshold:.2f}, so a recall would reinforce it.", "dim")
    _print_standing(found.standing)


def _explain_decisions(decisions: list[Decision], policy: Policy) -> None:
    print_line("As something to remember (nothing was stored)", "bold underline")
    for decision in decisions:
        _print_decision(decision)
        factors = fields_of(decision.factors)
        if any(factors.values()):  # all are zero for a text that was refused before any scoring
            weighted = [(name.replace("_", " "), value, getattr(policy, name)) for name, value in factors.items()]
            rows = [(name, f"{value:.2f}", f"{share:.2f}", f"{value * share:.2f}") for name, value, share in weighted]
            print_table(("Factor", "Value", "Share", "Adds"), [*rows, ("score", "", "", f"{decision.score:.2f}")], 2)
    if not decisions:
        print_line("Nothing in the text can be kept.")
