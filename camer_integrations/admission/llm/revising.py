"""Apply the LLM's items. It may be small, or swayed by what it read, so whatever can do harm needs a second witness:
the reader must think it possible, and the words that show it must really be in the chat."""

from collections.abc import Mapping
from dataclasses import replace

from camer_integrations.admission import requests
from camer_integrations.admission.corrections import correcting
from camer_integrations.admission.llm.reply import Item
from camer_integrations.admission.llm.rewrites import is_supported
from camer_integrations.admission.pipeline import Admission, Part
from camer_integrations.admission.presets import CamerPreset
from camer_integrations.admission.score import Candidate, Verdict, candidate_of
from camer_integrations.admission.statements import Antecedent, ForgetRequest, Refusal, Statement, why_not_own
from camer_integrations.language.imperatives import may_be_meant, may_delete
from camer_integrations.language.words import words
from camer_integrations.models.embedders import Vectors
from camer_integrations.models.labels import KEPT_KINDS, NOT_OWN, REQUESTS_TO_FORGET
from camer_integrations.models.stack import Models
from camer_integrations.settings import Settings
from camer_integrations.state.entries import Entry
from camer_integrations.state.pending import Stored

POSSIBLE = 0.01  # the reader's probability below which it is sure that a thing is not so
_WORTH_RESCUING = 0.5
_ON_THE_SUBJECT = 0.2


def may_ask_to_forget(statement: Statement) -> bool:
    is_possible = statement.reading.share(*REQUESTS_TO_FORGET) >= POSSIBLE
    return is_possible and statement.source.message.role == "user" and may_be_meant(statement.text)


class Reviser:
    def __init__(
        self,
        admission: Admission,
        sentences: Mapping[str, Part],
        memories: Mapping[str, Stored],
        chat: list[str],
        models: Models,
        settings: Settings,
    ) -> None:
        self._admission, self._models, self._settings = admission, models, settings
        self._chat = _plain(" ".join(chat).replace("\\n", " "))
        self._known = {name: _antecedent(*stored[:2]) for name, stored in memories.items()}
        self._known |= {
            name: _antecedent(p.entry, p.vector) for name, p in sentences.items() if isinstance(p, Candidate)
        }

    def revised(self, part: Part, item: Item) -> Part:
        statement = part.statement
        assert statement
        named = [self._known[name] for name in item.to if name in self._known]
        is_own = statement.reading.share(*NOT_OWN) < 0.5 and not (isinstance(part, Refusal) and part.code in NOT_OWN)
        is_quoted = bool(words(item.words)) and _plain(item.words) in self._chat
        if (
            item.sort == "forget"
            and is_own
            and may_ask_to_forget(statement)
            and _plain(item.words) in _plain(statement.text)
        ):
            return (
                self._request(part, statement, named)
                if is_quoted and named and may_delete(statement.text, statement.source.message.content)
                else part
            )
        if isinstance(part, ForgetRequest) or (isinstance(part, Refusal) and part.code not in NOT_OWN):
            return part
        # A small model copies the whole sentence, whatever it is asked, and that shows nothing.
        is_shown = is_quoted and not statement.corrects and _plain(statement.text) not in _plain(item.words)
        if item.sort == "private" and is_shown and self._is_asked_to_forget(statement):
            return Refusal(statement.source, statement.text, "private", scorer="llm")
        if item.sort == "not_theirs" and is_shown and statement.reading.share(*NOT_OWN) >= POSSIBLE / 10:
            return Refusal(statement.source, statement.text, why_not_own(statement.reading), scorer="llm")
        if item.sort in KEPT_KINDS and (isinstance(part, Candidate) or item.utility >= _WORTH_RESCUING):
            return self._kept(statement, item, named, is_own)
        return replace(part, verdict=Verdict(0.0), scorer="llm") if isinstance(part, Candidate) else part

    def _request(self, part: Part, statement: Statement, named: list[Antecedent]) -> ForgetRequest:
        local = part if isinstance(part, ForgetRequest) else ForgetRequest(statement.source, statement.text, (), "")
        return replace(local, named=tuple(old.id for old in named if self._may_mean(statement, old)))

    def _may_mean(self, request: Statement, old: Antecedent) -> bool:
        cosine = self._models.calibration.calibrated(old.vector[None] @ request.vector)[0]
        return bool(cosine >= _ON_THE_SUBJECT) or old.id in self._just_told(request, 1)

    def _just_told(self, statement: Statement, messages: int) -> set[str]:
        """The ids of what the speaker's last messages told, in this call or before it."""
        recent = statement.source.own_earlier[-messages:]
        in_call = (c.entry.id for c in self._admission.candidates if c.statement.source.message in recent)
        return {*in_call, *(old.id for message in recent for old in self._admission.told.get(message, []))}

    def _is_asked_to_forget(self, statement: Statement) -> bool:
        return any(
            part.statement and may_ask_to_forget(part.statement) for part in self._admission.parts[statement.source]
        )

    def _kept(self, statement: Statement, item: Item, named: list[Antecedent], is_own: bool) -> Candidate:
        link, linked = item.link, named if is_own else []
        if link == "corrects" and not statement.corrects:
            recent = [old for old in linked if old.id in self._just_told(statement, 2)]
            is_possible = statement.reading.share("corrects") >= POSSIBLE
            if fixed := is_possible and correcting(statement, [recent], self._models, is_named=True):
                statement = replace(fixed, vector=self._models.embedder.embed([fixed.wording])[0])
        candidate = candidate_of(statement, self._admission.call, CamerPreset(), self._settings)
        entry = candidate.entry._replace(kind=self._kind(candidate, item.sort, is_own))
        entry = entry._replace(pinned=self._settings.pin_health and entry.kind == "health")
        verdict = Verdict(item.utility, "changes" if link == "corrects" else link, tuple(old.id for old in linked))
        prior = max(candidate.type_prior, item.utility)
        candidate = replace(candidate, entry=entry, kind=entry.kind, type_prior=prior, verdict=verdict, scorer="llm")
        is_new = bool(item.words) and _plain(item.words) not in _plain(statement.text)
        return self._rewritten(candidate, item.words, linked) if is_new and is_own else candidate

    def _kind(self, candidate: Candidate, sort: str, is_own: bool) -> str:
        """Only the speaker's own words, with no one else's beside them, may become a pin or an instruction."""
        statement, local = candidate.statement, candidate.entry.kind
        if local in ("health", "instruction") and is_own:
            return local
        if sort not in ("health", "instruction"):
            return sort
        source = statement.source
        has_material = any(
            isinstance(p, Refusal) and p.code in (*NOT_OWN, "code") for p in self._admission.parts[source]
        )
        is_to_the_agent = source.message.role == "user" and not source.among_people
        is_sound = is_own and statement.reading.share(sort) >= 10 * POSSIBLE
        return sort if is_sound and (sort == "health" or (is_to_the_agent and not has_material)) else "fact"

    def _rewritten(self, candidate: Candidate, rewrite: str, linked: list[Antecedent]) -> Candidate:
        source = candidate.statement.source
        follows_a_request = requests.is_among([message.content for message in source.own_earlier], self._models)
        known = " ".join([self._chat, *(old.wording for old in linked)])
        if (
            follows_a_request
            or self._is_asked_to_forget(candidate.statement)
            or not is_supported(rewrite, candidate.entry.text, known)
        ):
            return replace(candidate, notes=("The LLM's rewrite was refused: what was said does not support it.",))
        entry = candidate.entry._replace(rewrite=rewrite)
        return replace(candidate, entry=entry, vector=self._models.embedder.embed([entry.embedded])[0])


def _antecedent(entry: Entry, vector: Vectors) -> Antecedent:
    return Antecedent(entry.id, entry.wording, vector, entry.kind == "health")


def _plain(text: str) -> str:
    return f" {' '.join(words(text))} "
