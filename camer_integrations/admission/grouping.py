"""Join a sentence to the one before when it leans on it: "We adopted a beagle. Her name is Luna."."""

from dataclasses import replace

from camer_integrations.admission.candidate import Candidate
from camer_integrations.admission.kinds import KEPT_KINDS, REQUEST_KINDS
from camer_integrations.language.words import FIRST_PERSON, SECOND_PERSON, content_stems, word_set, words

_MAX_GROUP = 320
_POINTING_BACK = word_set(
    """it it's its he he's she she's they they're they've her his their that that's this these those there
    because which both"""
)
_GOING_ON = word_set("and but plus then")
_FRAGMENT = 7  # words


def grouped(candidates: list[Candidate]) -> tuple[list[Candidate], list[Candidate]]:
    """The groups, and those of them that grew and need a new vector."""
    groups: list[Candidate] = []
    grown: dict[Candidate, None] = {}
    for candidate in candidates:
        if groups and _may_join(lead := groups[-1]) and _may_join(candidate) and _leans_on(candidate, lead):
            lead.sentence = lead.sentence._replace(text=f"{lead.text} {candidate.text}")
            strongest = max(lead.reading, candidate.reading, key=lambda reading: reading.share(*KEPT_KINDS, "health"))
            lead.reading = replace(strongest, attribute=lead.reading.attribute or candidate.reading.attribute)
            grown[lead] = None
        else:
            groups.append(candidate)
    return groups, list(grown)


def _may_join(candidate: Candidate) -> bool:
    if candidate.sentence.refusal or candidate.forget_topic is not None or candidate.text.endswith(("?", "？")):
        return False
    return candidate.turn.among_people or candidate.reading.share("instruction", *REQUEST_KINDS) < 0.5


def _leans_on(candidate: Candidate, lead: Candidate) -> bool:
    if candidate.turn is not lead.turn or candidate.sentence.paragraph != lead.sentence.paragraph:
        return False
    if len(lead.text) + len(candidate.text) > _MAX_GROUP:
        return False
    said = words(candidate.text)
    own, addressed = not FIRST_PERSON.isdisjoint(said), not SECOND_PERSON.isdisjoint(said)
    lead_kept = lead.reading.share(*KEPT_KINDS)
    points_back = candidate.text[0] in "([" or not _POINTING_BACK.isdisjoint(said[:1])
    goes_on = not _GOING_ON.isdisjoint(said[:1])
    if not candidate.turn.among_people:
        return (points_back or (goes_on and len(said) <= _FRAGMENT)) and not addressed and lead_kept > 0.3
    # People tell each other stories, in which a sentence goes on from the last without saying so.
    lead_said = words(lead.text)
    lead_tells = lead_kept > 0.3 or (len(content_stems(lead.text)) > 2 and SECOND_PERSON.isdisjoint(lead_said))
    if not lead_tells or (addressed and not own):
        return False
    return points_back or goes_on or not own or min(lead_kept, candidate.reading.share(*KEPT_KINDS)) < 0.7
