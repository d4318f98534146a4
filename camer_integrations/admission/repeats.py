"""Whether a candidate says again what a memory already holds."""

from camer_integrations.admission.neighbours import Neighbours
from camer_integrations.language.claims import particulars
from camer_integrations.language.wording import Wording
from camer_integrations.settings import Settings
from camer_integrations.state.entries import Entry

_SAME_WORDS_COSINE = 0.5


def comparable(new: Entry, old: Entry) -> bool:
    """Memories of different speakers, or that `where` can tell apart, never merge or replace each other."""
    return new.speaker == old.speaker and (new.metadata or {}) == (old.metadata or {})


def may_merge(new: Entry, old: Entry) -> bool:
    """No cosine and no LLM can make repeats of texts that differ in a number, name, negation or date."""
    return comparable(new, old) and particulars(new.text) == particulars(old.text) and _same_days(new, old)


def repeated(new: Entry, near: Neighbours, settings: Settings) -> Entry | None:
    """The nearest memory that already says what `new` says."""
    wording = Wording(new.wording)
    for old, cosine in near:
        if cosine >= _SAME_WORDS_COSINE and comparable(new, old) and _same_days(new, old):
            known = Wording(old.wording)
            if wording.equals(known) or (cosine >= settings.merge_similarity and wording.adds_nothing_to(known)):
                return old
    return None


def _same_days(new: Entry, old: Entry) -> bool:
    return list(new.period or ()) == list(old.period or ())


def merged(old: Entry, new: Entry) -> Entry:
    return old._replace(
        source_ids=list(dict.fromkeys([*old.source_ids, *new.source_ids])),
        said_at=new.said_at if new.said > old.said else old.said_at,
    )
