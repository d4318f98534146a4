"""The part of a long memory that a query is about."""

from camer_integrations.language.sentences import pieces
from camer_integrations.language.words import terms

_PIECE = 200  # characters


def excerpt(text: str, query: str, length: int) -> str:
    """About `length` characters of `text`, around the piece that best matches the query. "…" marks each cut."""
    parts, query_terms = pieces(text, min(_PIECE, max(length, 2))), set(terms(query[:2000]))
    shared_terms = [query_terms.intersection(terms(part)) for part in parts] if query_terms else [set()]
    parts_with_term = {
        term: sum(term in part_terms for part_terms in shared_terms) for term in set().union(*shared_terms)
    }
    # A term that occurs in many pieces says little about which one is meant, so it counts for less.
    best = max(
        range(len(shared_terms)), key=lambda place: sum(1 / parts_with_term[term] for term in shared_terms[place])
    )
    count = max(length // _PIECE, 1)
    start = max(min(best - (count - 1) // 2, len(parts) - count), 0)
    kept = "".join(parts[start : start + count]).strip()
    return f"{'… ' * (start > 0)}{kept}{' …' * (start + count < len(parts))}"
