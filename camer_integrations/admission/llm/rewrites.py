"""Check that an LLM's rewrite of a sentence says only what was said, and about the same person or thing."""

from camer_integrations.admission import decide
from camer_integrations.admission.statements import Statement
from camer_integrations.language.claims import HEDGES, Claim, claim_of, particulars
from camer_integrations.language.secrets import redact
from camer_integrations.language.words import content_stems, words
from camer_integrations.models.keywords import is_common
from camer_integrations.models.thresholds import Thresholds

_MAX_ADDED = 300  # characters by which a rewrite may be longer than its sentence
# How many words a rewrite may use that the chat does not. Spelling out what was implied takes a few: "I drive".
_MAX_NEW_WORDS = 3


def is_supported(rewrite: str, statement: Statement, chat: str, thresholds: Thresholds) -> bool:
    """Whether the rewrite may be stored: it adds no name, number or secret, few words, and keeps the meaning."""
    said, claimed = {*content_stems(chat), *words(chat)}, set(content_stems(rewrite))
    new = claimed - said
    before, after = claim_of(statement.text), claim_of(rewrite)
    return (
        bool(claimed & set(content_stems(statement.text)))
        and len(rewrite) <= len(statement.text) + _MAX_ADDED
        and redact(rewrite) == rewrite
        and particulars(rewrite) - {"not"} <= said
        and len(new) <= _MAX_NEW_WORDS
        and sum(not is_common(word) for word in new) <= 1
        and not _changes_negation_or_hedge(before, after)
        and not _swaps_the_subject(statement, before, after, thresholds)
    )


def _changes_negation_or_hedge(before: Claim, after: Claim) -> bool:
    """Whether the rewrite keeps the words, but adds or drops a negation, or drops a hedge such as "maybe"."""
    if not (after.distinct <= before.distinct or before.distinct - HEDGES <= after.distinct):
        return False
    is_a_correction = "no" in before.words[:3] or "not" in before.words[-3:]  # "no, the 21st" denies nothing
    is_flipped = before.negated != after.negated and not (before.negated and is_a_correction)
    return is_flipped or not before.qualifiers & HEDGES <= after.qualifiers


def _swaps_the_subject(statement: Statement, before: Claim, after: Claim, thresholds: Thresholds) -> bool:
    """Whether the rewrite is about someone else, such as "I earn 71k" for "My brother earns 71k".

    It may bring in a name or person from the chat, but never in place of the sentence's own.
    """
    subjects_before, subjects_after = before.names | before.people, after.names | after.people
    lost = {word for word in subjects_before - subjects_after if word not in after.words}
    gained = {word for word in subjects_after - subjects_before if word not in before.words}
    is_about_others = "others" in decide.traits_of(statement.local, thresholds)
    if before.people and is_about_others and after.people.isdisjoint(before.people) and after.words[0] in ("i", "i'm"):
        return True
    in_message = claim_of(statement.source.message.content)
    continues_earlier = statement.needs_context or decide.continues_previous(statement.local, thresholds)
    is_another_person = bool(after.people - in_message.people) and not (continues_earlier or is_about_others)
    return is_another_person or bool(lost and gained.difference(in_message.words, in_message.people))
