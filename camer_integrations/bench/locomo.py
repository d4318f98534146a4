"""Read dialogues in the format of LoCoMo (Maharana et al. 2024)."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from camer_integrations.bench.files import field, read_json, typed
from camer_integrations.bench.memoised import USER
from camer_integrations.common import validation
from camer_integrations.engine.camer import Camer
from camer_integrations.errors import InputError
from camer_integrations.policy_fitting import CONTEXT_TURNS
from camer_integrations.records import Decision

_TURN_LENGTH = timedelta(seconds=30)  # assumed, since the format gives times for sessions but not for turns
_ADVERSARIAL = 5  # LoCoMo's category for trick questions, which the dialogue does not answer


@dataclass(frozen=True, slots=True)
class Turn:
    id: str
    speaker: str
    text: str
    session: str
    at: datetime

    @property
    def message(self) -> dict[str, str]:
        return {"role": "user", "name": self.speaker, "id": self.id, "content": self.text}


@dataclass(frozen=True, slots=True)
class Question:
    text: str
    evidence: frozenset[str]
    """The ids of the turns that hold the answer."""


@dataclass(frozen=True, slots=True)
class Dialogue:
    name: str
    turns: list[Turn]
    questions: list[Question]
    """Only the questions that have an answer and evidence."""
    cited: frozenset[str]
    """The ids of the turns that any question cites as evidence, even an adversarial question."""
    stray_citations: int
    """How many citations name a turn that the dialogue does not have."""

    @property
    def labels(self) -> list[bool]:
        return [turn.id in self.cited for turn in self.turns]

    @property
    def asked_at(self) -> datetime:
        return self.turns[-1].at + timedelta(days=1)

    def earlier(self, place: int) -> list[Turn]:
        """Return the few turns just before the one at index `place`, from the same session only."""
        recent = self.turns[max(place - CONTEXT_TURNS, 0) : place]
        return [turn for turn in recent if turn.session == self.turns[place].session]

    def remember(self, place: int, camer: Camer) -> list[Decision]:
        turn, context = self.turns[place], [earlier.message for earlier in self.earlier(place)]
        result = camer.remember([turn.message], context=context, user_id=USER, session_id=turn.session, at=turn.at)
        return result.decisions


def read_dialogues(path: Path, max_turns: int | None = None) -> list[Dialogue]:
    return dialogues_in(read_json(path), path, max_turns)


def dialogues_in(samples: object, path: Path, max_turns: int | None) -> list[Dialogue]:
    """Parse the dialogues. With `max_turns`, cut each to that length, and drop questions that need later turns."""
    try:
        listed = typed(samples, list, "its content")
        dialogues = [
            _parse_dialogue(sample, f"dialogue {number}", max_turns) for number, sample in enumerate(listed, 1)
        ]
    except InputError as error:
        raise InputError(f"{path} is not in LoCoMo's format: {error}") from error
    if not any(dialogue.cited for dialogue in dialogues):
        advice = "Raise --turns." if max_turns else "A question's 'evidence' must list the 'dia_id' of turns."
        raise InputError(f"No question in {path} cites a turn that was read, so there is nothing to measure. {advice}")
    return dialogues


def summary(dialogues: list[Dialogue]) -> dict[str, int]:
    return {
        "dialogues": len(dialogues),
        "turns": sum(len(dialogue.turns) for dialogue in dialogues),
        "evidence turns": sum(len(dialogue.cited) for dialogue in dialogues),
        "questions": sum(len(dialogue.questions) for dialogue in dialogues),
        "citations of no turn": sum(dialogue.stray_citations for dialogue in dialogues),
    }


def _parse_dialogue(sample: object, where: str, max_turns: int | None) -> Dialogue:
    turns: dict[str, Turn] = {}
    for turn in _parse_turns(field(sample, "conversation", dict, where), where):
        if turns.setdefault(turn.id, turn) is not turn:
            raise InputError(f"{where} has two turns with the 'dia_id' {turn.id!r}.")
    if not turns:
        raise InputError(f"{where} has no turns: its 'conversation' needs a list under 'session_1'.")
    kept = set(list(turns)[:max_turns])
    cited: set[str] = set()
    questions, stray = [], 0
    for number, record in enumerate(field(sample, "qa", list, where), 1):
        place = f"question {number} of {where}"
        citations = _parse_citations(field(record, "evidence", list, place), turns, place)
        question = Question(field(record, "question", str, place), frozenset(citations & turns.keys()))
        stray += len(citations - question.evidence)
        cited |= question.evidence & kept
        is_answerable = field(record, "category", int, place, default=0) != _ADVERSARIAL
        if is_answerable and question.evidence and question.evidence <= kept:
            questions.append(question)
    name = validation.text(field(sample, "sample_id", str, where, default=where), f"'sample_id' of {where}")
    return Dialogue(name, list(turns.values())[:max_turns], questions, frozenset(cited), stray)


def _parse_turns(conversation: dict[str, Any], where: str) -> Iterator[Turn]:
    sessions = [key for key in conversation if re.fullmatch(r"session_\d{1,9}", key)]
    for session in sorted(sessions, key=lambda key: int(key.removeprefix("session_"))):
        start = _parse_session_time(field(conversation, f"{session}_date_time", str, where), f"{session} of {where}")
        for i, record in enumerate(field(conversation, session, list, where)):
            place = f"turn {i + 1} of {session} of {where}"
            turn_id, speaker = (
                validation.name(field(record, key, str, place).strip(), f"{key!r} of {place}")
                for key in ("dia_id", "speaker")
            )
            caption = field(record, "blip_caption", str, place, default="")
            text = field(record, "text", str, place) + (f" [photo: {caption}]" if caption else "")
            yield Turn(turn_id, speaker, validation.text(text, f"'text' of {place}"), session, start + i * _TURN_LENGTH)


def _parse_session_time(stamp: str, where: str) -> datetime:
    try:
        start = datetime.strptime(stamp.strip(), "%I:%M %p on %d %B, %Y").replace(tzinfo=UTC)
    except ValueError as error:
        raise InputError(f"{where} is dated {stamp!r:.60}; write it like '1:56 pm on 8 May, 2023'.") from error
    return validation.moment(start, f"the date of {where}")


def _parse_citations(evidence: list[Any], turn_ids: Collection[str], where: str) -> set[str]:
    """Return the cited turn ids, repairing those that LoCoMo joins or misspells: "D8:6; D9:17", "D:11:26"."""
    found = set()
    for citation in (typed(item, str, f"the evidence of {where}").strip() for item in evidence):
        if citation in turn_ids:
            found.add(citation)
        else:
            pairs = re.findall(r"D:?0*(\d+):0*(\d+)", citation)
            found.update([f"D{session}:{turn}" for session, turn in pairs] or [citation])
    return found
