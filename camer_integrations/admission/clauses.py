"""Cut the facts out of a sentence: from a request, from a ramble, or apart from each other."""

import re

from camer_integrations.admission.candidate import Candidate
from camer_integrations.admission.forgetting import may_be_a_request
from camer_integrations.admission.kinds import KEPT_KINDS, REQUEST_KINDS
from camer_integrations.language.words import FIRST_PERSON, word_set, words

_CLAUSES = re.compile(
    r",?\s(?:since|because|cause|given that|(?:bear|keep)ing in mind that|considering|as|but|and)"
    r"\s(?=(?:i|im|my|we|our)\b)"
    r"|[,;，]\s*(?:(?:and|but|so)\s)?|\s[-–—]\s|[()]|(?<!\bam)(?<!'m)(?<!\bis)(?<!\bare)\sso\s(?!much|many|far)",
    re.IGNORECASE,
)
_GIVES_REASON = re.compile(r" (?:since|because|given that) (?:i|my|we|our)\b[^,]*$", re.IGNORECASE)
_REASONS = ("as", "since", "because")
_PAUSE = re.compile(r"[,;] | [-–—] ")
_AND = re.compile(r",? and (?=(?:i|im|my|we|our)\b)", re.IGNORECASE)
_HAS_A_VERB = re.compile(r"(?:i|im|we)\W+\w+\W+\w|(?:my|our)\b.{0,60}?\b(?:is|are|has|have|was) \w", re.IGNORECASE)
_POINTING_BACK = word_set("it it's its he she him her his they them their there that this one so too also")


def best_parts(whole: Candidate, clauses: list[Candidate]) -> list[Candidate]:
    """A statement that is worth keeping stays whole, unless it is several, or that would hide a health fact."""
    facts = [clause for clause in clauses if clause.reading.share(*KEPT_KINDS) > 0.7]
    if whole.forget_topic is not None:
        return [whole, *facts]
    if clauses and len(facts) == len(clauses) and _separate_facts(whole):
        return facts
    if not facts or (whole.reading.share(*KEPT_KINDS) < 0.6 or _is_request(whole)):
        return facts or [whole]
    hides_health = whole.reading.share("health") < 1 / 3 < max(fact.reading.share("health") for fact in facts)
    return facts if hides_health else [whole]


def _is_request(candidate: Candidate) -> bool:
    return candidate.reading.share(*REQUEST_KINDS) >= 0.3 or candidate.text.endswith("?")


def own_clauses(candidate: Candidate) -> list[Candidate]:
    if candidate.sentence.refusal or ":" in candidate.text:
        return []
    if candidate.forget_topic is not None:  # "Forget that I live in Ghent, I live in Oulu now."
        request, *rest = _PAUSE.split(candidate.text, maxsplit=1)
        goes_on = rest and may_be_a_request(request) and _opens_with_self(rest[0]) and not _AND.search(rest[0])
        return _as_candidates(rest, candidate) if goes_on else []
    if separate := _separate_facts(candidate):
        return _as_candidates(separate, candidate)
    may_ramble = candidate.reading.share(*KEPT_KINDS) < 0.85 and not candidate.turn.among_people
    if not (may_ramble or _is_request(candidate)):
        return []
    text = candidate.text.removesuffix("?") if _GIVES_REASON.search(candidate.text) else candidate.text
    parts = [part.strip() for part in _CLAUSES.split(text)]
    own = [part for part in parts if _opens_with_self(part) and not part.endswith("?")] if len(parts) > 1 else []
    return _as_candidates(own, candidate)


def _as_candidates(parts: list[str], whole: Candidate) -> list[Candidate]:
    return [Candidate(whole.turn, whole.sentence._replace(text=part), whole.question) for part in parts]


def _separate_facts(candidate: Candidate) -> list[str]:
    """Of "I live in Leeds and I take warfarin", one can change or be forgotten without the other."""
    parts = _AND.split(candidate.text)
    if len(parts) < 2 or candidate.turn.among_people or _is_request(candidate):
        return []
    stand_alone = all(_POINTING_BACK.isdisjoint(words(part)) for part in parts[1:])
    return parts if stand_alone and all(map(_HAS_A_VERB.match, parts)) else []


def _opens_with_self(text: str) -> bool:
    first, second, *_ = [*words(text), "", ""]
    return (
        first in FIRST_PERSON
        or (first == "as" and second in ("a", "an", "someone"))
        or (first in _REASONS and second in FIRST_PERSON)
    )
