"""Whether an LLM's wording of a sentence says only what was said."""

from camer_integrations.language.claims import HEDGES, claim_of, particulars
from camer_integrations.language.secrets import redact
from camer_integrations.language.words import content_stems, words
from camer_integrations.models.keywords import is_common

_SUPPORTED, _MAX_ADDED = 0.6, 300


def is_supported(rewrite: str, original: str, chat: str) -> bool:
    """No name, number or rare word may be new, no denial or hedge may come or go, and the subject must stay."""
    said, claimed = {*content_stems(chat), *words(chat)}, set(content_stems(rewrite))
    new = claimed - said
    before, after = claim_of(original), claim_of(rewrite)
    is_a_denial = (
        before.negated and "no" not in before.words[:3] and "not" not in before.words[-3:]
    )  # not "no, the 21st"
    return (
        bool(claimed & set(content_stems(original)))
        and len(rewrite) <= len(original) + _MAX_ADDED
        and redact(rewrite) == rewrite
        and particulars(rewrite) - {"not"} <= said
        and all(map(is_common, new))
        and len(new) <= (1 - _SUPPORTED) * len(claimed)
        and (after.negated if is_a_denial else before.negated or not after.negated)
        and before.qualifiers & HEDGES <= after.qualifiers
    )
