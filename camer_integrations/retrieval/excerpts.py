"""The part of a long memory that a query is about."""

from camer_integrations.language.sentences import pieces
from camer_integrations.language.words import terms

_PIECE = 200  # characters


def excerpt(text: str, query: str, length: int) -> str:
    """About `length` characters, around the piece that shares most with the query. Each cut is shown as a gap."""
    parts, wanted = pieces(text, min(_PIECE, max(length, 2))), set(terms(query[:2000]))
    shared = [wanted.intersection(terms(part)) for part in parts] if wanted else [set()]
    spread = {term: sum(term in own for own in shared) for term in set().union(*shared)}
    best = max(range(len(shared)), key=lambda place: sum(1 / spread[term] for term in shared[place]))
    count = max(length // _PIECE, 1)
    start = max(min(best - (count - 1) // 2, len(parts) - count), 0)
    kept = "".join(parts[start : start + count]).strip()
    return f"{'… ' * (start > 0)}{kept}{' …' * (start + count < len(parts))}"
