"""Step 2: the reader labels each sentence, and those that lean on other words are joined to them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from camer_integrations.admission import decide
from camer_integrations.admission.call import IncomingMessage, without_answered_secrets
from camer_integrations.admission.segment import Sentence, sentences_of, stretches
from camer_integrations.admission.statements import RecentFact, Refusal, Statement
from camer_integrations.common.messages import Message
from camer_integrations.language.secrets import redact
from camer_integrations.language.sentences import sentences
from camer_integrations.language.words import FIRST_PERSON, NEGATIONS, content_stems, speaks_of_self, words
from camer_integrations.models.features import Chat
from camer_integrations.models.keywords import rarity
from camer_integrations.models.labels import NOT_OWN, REQUESTS, TOPIC_LABELS
from camer_integrations.models.loading import Models
from camer_integrations.models.reader import Prediction

StatementOrRefusal = Statement | Refusal

_REDACTED = re.compile(r"\[REDACTED\w*]")  # a privacy filter's mark, which makes a sentence look pasted

_MAX_GROUP, _MAX_CONTEXT = 320, 200  # characters
_FAINT = 0.1
_SHORT_ANSWER, _NAME = 5, 2  # words
_OPEN_QUESTION = re.compile(r"\b(?:wh(?:at|ich|o|en|ere|y)|how|or)\b", re.IGNORECASE)
_LEAD_IN = re.compile(r".*[,;:–—] (?=(?:\S+ ){2})")


def read_messages(
    messages: Sequence[IncomingMessage], told: Mapping[Message, list[RecentFact]], models: Models
) -> dict[IncomingMessage, list[StatementOrRefusal]]:
    told, found = dict(told), {}
    for incoming in messages:
        recent_facts = tuple(tuple(told.get(message, ())) for message in reversed(incoming.own_earlier[-2:]))
        parts = _in_context(_grouped(list(_read(incoming, recent_facts, models)), models), models)
        found[incoming] = parts or [Refusal(incoming.message.content, "empty")]
        told[incoming.message] = [
            RecentFact(part.id, part.full_text, decide.kind_of(part.local, models.thresholds) == "health")
            for part in parts
            if isinstance(part, Statement) and decide.is_plain_fact(part.local, models.thresholds)
        ]
    return found


def is_unsafe_to_repeat(messages: Sequence[Message], models: Models) -> bool:
    """Whether any of these gave a secret, or asked to have something forgotten. The reply may say the very thing."""
    for message in messages:
        found = sentences_of(f"{message.content[:1000]}\n{message.content[1000:][-1000:]}")
        if any(sentence.refusal in ("secret", "private") for sentence in found):
            return True
        ends = models.reader.encode([sentence.text for sentence in [*found[:3], *found[3:][-3:]]])
        if any(decide.is_sensitive(prediction, models.thresholds) for prediction in models.reader.read(ends, Chat())):
            return True
    return False


def _read(
    incoming: IncomingMessage, recent_facts: tuple[tuple[RecentFact, ...], ...], models: Models
) -> Iterator[tuple[StatementOrRefusal, int]]:
    """Each sentence with its paragraph."""
    chat = Chat([message.content for message in incoming.own_earlier], incoming.reply, incoming.among_people)
    found = sentences_of(without_answered_secrets(incoming.message, incoming.earlier))
    is_impersonal = not any(speaks_of_self(sentence.text) for sentence in found)
    for stretch in stretches(found):
        if stretch[0].refusal:
            yield from ((Refusal(s.text, s.refusal), s.paragraph) for s in stretch if s.refusal)
            continue
        encoded = models.reader.encode([_REDACTED.sub("…", sentence.text) for sentence in stretch])
        predictions = models.reader.read(encoded, chat, _starts_a_line(stretch))
        if _suspects_a_guest(predictions) and not _is_introduced(chat, models):
            predictions = models.reader.read(encoded, Chat(), _starts_a_line(stretch))
        beside_pasted = max(prediction.probability(*NOT_OWN) for prediction in predictions)
        for place, sentence in enumerate(stretch):
            around = slice(max(place - 1, 0), place + 2)
            vector = np.sum([other.vector for other in encoded[around]], axis=0)
            passage = " ".join(other.text for other in stretch[around])
            statement = Statement(
                source=incoming,
                text=sentence.text,
                vector=encoded[place].vector,
                local=predictions[place],
                passage=passage if len(passage) <= _MAX_GROUP else sentence.text,
                message_vector=vector / np.linalg.norm(vector),
                message_changes=max(other.probability("changes") for other in predictions[around]),
                recent_facts=recent_facts,
                is_impersonal=is_impersonal,
                beside_pasted=beside_pasted,
            )
            yield statement, sentence.paragraph


def _suspects_a_guest(predictions: Sequence[Prediction]) -> bool:
    return any(prediction.probability("guest") >= _FAINT for prediction in predictions)


def _is_introduced(chat: Chat, models: Models) -> bool:
    """Whether someone has said that they are a guest. Seen only as a bag of words, a mere "Hi" can look like that."""
    openings = [sentence for text in chat.own[-3:] for sentence in sentences(text[:_MAX_GROUP])]
    openings = [sentence for sentence in openings if len(words(sentence)) > _NAME]
    return any(models.reader.read_alone(one).probability("guest") >= 0.5 for one in models.reader.encode(openings))


def _starts_a_line(stretch: list[Sentence]) -> list[bool]:
    return [place > 0 and own.line > stretch[place - 1].line for place, own in enumerate(stretch)]


def _grouped(parts: list[tuple[StatementOrRefusal, int]], models: Models) -> list[tuple[StatementOrRefusal, bool]]:
    """ "We adopted a beagle. Her name is Luna." is one statement. Gives with each whether it has grown."""
    groups: list[tuple[StatementOrRefusal, bool]] = []
    for place, (part, paragraph) in enumerate(parts):
        lead = groups[-1][0] if place and parts[place - 1][1] == paragraph else None
        if (
            isinstance(lead, Statement)
            and isinstance(part, Statement)
            and len(lead.text) + len(part.text) <= _MAX_GROUP
            and decide.belong_together(lead.local, part.local, models.thresholds)
        ):
            groups[-1] = replace(lead, text=f"{lead.text} {part.text}", local=_joined(lead.local, part.local)), True
        else:
            groups.append((part, False))
    return groups


def _joined(lead: Prediction, following: Prediction) -> Prediction:
    """The group is of its most telling sentence's kind, has the topics of both, and leans where its first does."""
    main = max(lead, following, key=lambda own: own.fact_probability + own.probability("health"))
    either = (*TOPIC_LABELS, "core", "changes")
    return Prediction(
        {
            **main.probabilities,
            **{label: max(lead.probabilities[label], following.probabilities[label]) for label in either},
            **{label: lead.probabilities[label] for label in ("continues", "corrects", "afterthought")},
        }
    )


def _in_context(groups: list[tuple[StatementOrRefusal, bool]], models: Models) -> list[StatementOrRefusal]:
    """The first statement may answer a question, or go on from the speaker's last message."""
    statements = [part for part, _ in groups if isinstance(part, Statement)]
    question = _question(statements, models) if statements else None
    parts: list[StatementOrRefusal] = []
    for part, has_grown in groups:
        if isinstance(part, Statement):
            part = _with_context(part, part is statements[0], question, models)
            part = _read_whole(part, models) if has_grown or part.needs_context else part
        parts.append(part)
    return parts


def _with_context(statement: Statement, is_first: bool, question: str | None, models: Models) -> Statement:
    if question and is_first and _answers(statement, question, models):
        return replace(statement, context=question, needs_context=True)
    if statement.source.among_people:  # a person's question says what the talk is about; an assistant's may guess
        return replace(statement, context=question)
    last_told = statement.recent_facts[0][-1].full_text if statement.recent_facts and statement.recent_facts[0] else ""
    if is_first and 0 < len(last_told) <= _MAX_CONTEXT and decide.leans_on_last(statement.local, models.thresholds):
        return replace(statement, context=last_told, needs_context=True)
    return statement


def _read_whole(statement: Statement, models: Models) -> Statement:
    """It needs a vector for all of its words. A bare name shows its topic only beside its question."""
    [encoded] = models.reader.encode([statement.full_text])
    whole, own = models.reader.read_alone(encoded).probabilities, statement.local.probabilities
    topics = {label: max(whole[label], own[label]) for label in TOPIC_LABELS}
    prediction = Prediction({**own, **topics})
    if _is_a_named_answer(statement):
        untold = 1 - prediction.fact_probability - prediction.probability(*REQUESTS)
        prediction = Prediction({**prediction.probabilities, "fact": own["fact"] + max(untold, 0)})
    return replace(statement, vector=encoded.vector, local=prediction)


def _is_a_named_answer(statement: Statement) -> bool:
    """ "okta", after "Which IdP?". The reader has never seen the word, so only its place shows what it is."""
    question, stems = statement.context or "", content_stems(statement.text)
    is_asked = question.endswith(("?", "？")) and bool(_OPEN_QUESTION.search(question))
    return is_asked and 0 < len(words(statement.text)) <= _NAME and any(rarity(stem) == 1 for stem in stems)


def _question(statements: list[Statement], models: Models) -> str | None:
    """What the other party had just asked, unless it may repeat something that must not be kept."""
    incoming = statements[0].source
    ending = [s for line in redact(incoming.reply[-1500:]).splitlines() for s in sentences(line)][-3:]
    question = next((sentence for sentence in reversed(ending) if sentence.endswith(("?", "？"))), None)
    if question is None or any(decide.is_sensitive(statement.local, models.thresholds) for statement in statements):
        return None
    if incoming.among_people:
        return None if is_unsafe_to_repeat(incoming.earlier[-1:], models) else question
    if not _answers(statements[0], question, models) or is_unsafe_to_repeat(incoming.own_earlier[-2:], models):
        return None
    return _LEAD_IN.sub("", question)


def _answers(statement: Statement, question: str, models: Models) -> bool:
    """Whether it means nothing without the question. A denial needs none: the question would read as a claim."""
    said, is_open = words(statement.text), bool(_OPEN_QUESTION.search(question))
    if statement.text.endswith(("?", "？")) or (not is_open and not NEGATIONS.isdisjoint(said)):
        return False
    if len(said) <= _SHORT_ANSWER and FIRST_PERSON.isdisjoint(said):
        return is_open or len(content_stems(statement.text)) < 2
    return not statement.source.among_people and decide.leans_on_last(statement.local, models.thresholds)
