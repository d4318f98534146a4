"""Recognise a message that is sent again, as happens when a caller passes the whole history on every turn.

The ledger is the set of salted digests of all of a user's messages so far. It holds no text.
"""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

from camer_integrations.admission.call import IncomingMessage, admitted_roles, read_roles
from camer_integrations.admission.queued_form import queued_form
from camer_integrations.common.messages import Message
from camer_integrations.settings import Settings
from camer_integrations.state.pending import PendingChanges
from camer_integrations.stores.contract import Seen

Key = list[str | None]
"""The values that are hashed into one digest."""
Item = TypeVar("Item")


def with_digests(
    messages: Sequence[IncomingMessage], session_id: str | None, salts: Sequence[str], seen: Seen, settings: Settings
) -> list[IncomingMessage]:
    """Give digests to the messages that are to be admitted or archived. The others get none, and are not read."""
    roles, originals = admitted_roles(settings), (incoming.message for incoming in messages)
    newest = max(
        (i for i, message in enumerate(originals) if message.is_spoken and message.role in roles), default=None
    )

    def add_digests(incoming: IncomingMessage, form: Message, before: Message | None, place: int) -> IncomingMessage:
        # The role goes into an archived message's key. Otherwise a user who later says the same words would be skipped.
        keyed = form if form.role in roles else replace(form, name=f"{form.role} {form.name}")
        sought, recorded = _keys(keyed, before.content if before else None, session_id, place == newest)
        digests = dict.fromkeys([*incoming.digests, *(_digest(salt, key) for key in sought for salt in salts)])
        to_record = dict.fromkeys([*incoming.to_record, *(_digest(salts[0], key) for key in recorded)])
        return replace(incoming, digests=list(digests), to_record=list(to_record))

    found = []
    for place, incoming in enumerate(messages):
        message, before = incoming.message, incoming.earlier[-1] if incoming.earlier else None
        if message.content.strip() and message.role in read_roles(settings):
            incoming = replace(incoming, may_be_said_again=place == newest and message.id is None)
            incoming = add_digests(incoming, message, before, place)
        found.append(incoming)

    # If the process is killed, a message of `remember_later` is admitted from its queued form, which has no secrets. So
    # a new message also gets the digests of that form, and is recognised in either.
    known = find_seen(found, seen)
    for place, incoming in enumerate(found):
        if incoming.digests and incoming not in known:
            before = queued_form(incoming.earlier[-1], incoming.earlier[:-1], settings) if incoming.earlier else None
            found[place] = add_digests(
                incoming, queued_form(incoming.message, incoming.earlier, settings), before, place
            )
    return found


def find_seen(messages: Sequence[IncomingMessage], seen: Seen) -> set[IncomingMessage]:
    """The messages that are in the ledger, or that already came earlier in this call."""
    known, found = seen([digest for incoming in messages for digest in incoming.digests]), set()
    for incoming in messages:
        if known.intersection(incoming.digests):
            found.add(incoming)
        known.update(incoming.to_record)
    return found


def drop_known_keys(items: Sequence[Item], keys: Sequence[str], pending: PendingChanges) -> list[Item]:
    """Return the items whose keys are not in the ledger yet, and add those keys to it."""
    digests = [[_digest(salt, [key]) for salt in pending.state.salts] for key in keys]
    known, new = pending.seen([digest for item_digests in digests for digest in item_digests]), []
    for item, item_digests in zip(items, digests, strict=True):
        if known.isdisjoint(item_digests):
            new.append(item)
            known.add(item_digests[0])
            pending.digests.append(item_digests[0])
    return new


def _keys(message: Message, before: str | None, session_id: str | None, is_newest: bool) -> tuple[list[Key], list[Key]]:
    """The keys to look for in the ledger, and the keys to record in it.

    A message with no id is identified by its words and the message before it, since a "yes" can be said many times.
    """
    if message.id is not None:
        return [[message.id, message.content]], [[message.id, message.content]]
    after_previous, alone = ([session_id, text, message.name, message.content] for text in (before, None))
    anywhere = [session_id, message.name, message.content]
    # An older message of a resent history needs a looser match too. It may first have been sent with no message before
    # it (`alone`), or the history may since have been cut just before it (`anywhere`).
    sought = [after_previous] if is_newest else [after_previous, anywhere if before is None else alone]
    return sought, [after_previous] if before is None else [after_previous, anywhere]


def _digest(salt: str, key: Key) -> str:
    return hashlib.sha256(json.dumps([salt, *key]).encode()).hexdigest()[:32]
