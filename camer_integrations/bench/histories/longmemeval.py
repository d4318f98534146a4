"""Read questions and their chats in the format of LongMemEval (Wu et al. 2025)."""

import hashlib
import re
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from camer_integrations.bench.files import field, typed
from camer_integrations.common import validation
from camer_integrations.errors import InputError
from camer_integrations.stores.contract import chunks

# The questions of `--sample`. Each line is one history, and lists the `_digest` of each of its questions.
_SAMPLE = Path(__file__).with_name("sample.txt")


class Session(NamedTuple):
    at: datetime
    id: str
    messages: list[dict[str, str]]


class Question(NamedTuple):
    text: str
    at: datetime
    evidence: frozenset[str]
    """The ids of the user's messages that hold the answer. Empty if the assistant gave it, or if there is none."""
    sessions: list[Session]


class History(NamedTuple):
    sessions: list[Session]
    questions: list[Question]


def is_longmemeval(content: object) -> bool:
    return isinstance(content, list) and any(
        isinstance(record, dict) and "haystack_sessions" in record for record in content
    )


def histories_in(content: Any, path: Path, pool: int, *, sample: bool) -> list[History]:
    """Join the chats of every `pool` questions into one history, so that each question has distractors."""
    try:
        questions = [_parse_question(record, f"question {number}") for number, record in enumerate(content, 1)]
    except InputError as error:
        raise InputError(f"{path} is not in LongMemEval's format: {error}") from error
    histories = list(map(_join_into_history, _select_sample(questions, path) if sample else chunks(questions, pool)))
    if not any(history.questions for history in histories):
        raise InputError(f"No user's message in {path} has 'has_answer', so there is nothing to measure.")
    return [history for history in histories if history.questions]


def _join_into_history(questions: list[Question]) -> History:
    sessions = {session.id: session for question in questions for session in question.sessions}
    return History(sorted(sessions.values(), key=lambda s: s.at), [q for q in questions if q.evidence])


def _select_sample(questions: list[Question], path: Path) -> list[list[Question]]:
    """Return the questions that sample.txt lists, grouped by history."""
    by_digest = {_digest(question.text): question for question in reversed(questions)}
    lines = [line.split() for line in _SAMPLE.read_text("utf-8").splitlines()]
    if missing := sum(digest not in by_digest for line in lines for digest in line):
        raise InputError(f"{path} lacks {missing} of the sample's questions. Pass longmemeval_oracle.json.")
    return [[by_digest[digest] for digest in line] for line in lines]


def _digest(question: str) -> str:
    return hashlib.sha256(question.strip().encode()).hexdigest()[:8]


def _parse_question(record: object, where: str) -> Question:
    columns = [field(record, f"haystack_{key}", list, where) for key in ("session_ids", "dates", "sessions")]
    if len(set(map(len, columns))) > 1:
        raise InputError(f"{where} must have as many session ids and dates as sessions.")
    sessions, evidence = [], set()
    for number, (name, date, turns) in enumerate(zip(*columns, strict=True), 1):
        place, messages = f"session {number} of {where}", list[dict[str, str]]()
        name = validation.name(name, f"the id of {place}")
        for turn in typed(turns, list, place):
            role, content = (field(turn, key, str, f"a turn of {place}") for key in ("role", "content"))
            messages.append({"role": role, "content": validation.text(content, place), "id": f"{name}:{len(messages)}"})
            if role == "user" and field(turn, "has_answer", bool, f"a turn of {place}", default=False):
                evidence.add(messages[-1]["id"])
        sessions.append(Session(_parse_time(typed(date, str, f"the date of {place}"), place), name, messages))
    is_answerable = not field(record, "question_id", str, where).endswith("_abs")
    is_of_the_user = field(record, "question_type", str, where) != "single-session-assistant"
    text = validation.text(field(record, "question", str, where), where)
    asked = _parse_time(field(record, "question_date", str, where), where)
    return Question(text, asked, frozenset(evidence if is_answerable and is_of_the_user else ()), sessions)


def _parse_time(stamp: str, where: str) -> datetime:
    try:
        moment = datetime.strptime(re.sub(r" \(\w+\)", "", stamp.strip()), "%Y/%m/%d %H:%M").replace(tzinfo=UTC)
    except ValueError as error:
        raise InputError(f"{where} is dated {stamp!r:.60}; write it like '2023/05/20 (Sat) 02:21'.") from error
    return validation.moment(moment, f"the date of {where}")
