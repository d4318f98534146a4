"""Turn messages into statements: the reader labels each sentence, and one that cannot stand alone gets its context."""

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

# A privacy filter's placeholder. The reader is shown "…" for it, or it would take the sentence for pasted text.
_REDACTED = re.compile(r"\[REDACTED\w*]")

# In characters: the longest statement or passage made of several sentences, and the longest fact used as context.
_MAX_GROUP, _MAX_CONTEXT = 320, 200
# From this probability that a guest is typing on the user's account, the earlier messages are checked for one.
_GUEST_SUSPECTED = 0.1
_PASTED_SUSPECTED = 0.1
_MAX_UNPROMPTED_SENTENCES = 2
_MAX_ANSWER_WORDS = 5  # a longer answer is taken to make sense without its question
_MAX_NAME_WORDS = 2  # of an answer that is only a name
_MAX_GREETING_WORDS = 2  # so short a sentence cannot introduce a guest
# A question that yes or no does not answer.
_OPEN_QUESTION = re.compile(r"\b(?:wh(?:at|ich|o|en|ere|y)|how|or)\b", re.IGNORECASE)
# What comes before the question proper, such as "Sounds good, " in "Sounds good, which port is it?".
_LEAD_IN = re.compile(r".*[,;:–—] (?=(?:\S+ ){2})")


def read_messages(
    messages: Sequence[IncomingMessage], known_facts: Mapping[Message, list[RecentFact]], models: Models
) -> dict[IncomingMessage, list[StatementOrRefusal]]:
    """The statements and refusals of each message.

    `known_facts` has the facts of earlier messages. Those of each message that is read serve the messages after it too.
    """
    known_facts, found = dict(known_facts), {}
    for incoming in messages:
        recent_facts = tuple(
            tuple(known_facts.get(message, ())) for message in reversed(incoming.earlier_by_speaker[-2:])
        )
        parts = _add_contexts(
            _join_continuations(list(_label_sentences(incoming, recent_facts, models)), models), models
        )
        found[incoming] = parts or [Refusal(incoming.message.content, "empty")]
        known_facts[incoming.message] = [
            RecentFact(part.id, part.full_text, decide.kind_of(part.local, models.thresholds) == "health")
            for part in parts
            if isinstance(part, Statement) and decide.is_plain_fact(part.local, models.thresholds)
        ]
    return found


def is_unsafe_to_repeat(messages: Sequence[Message], models: Models) -> bool:
    """Whether any of the messages gives a secret, is private, or asks to have something forgotten.

    A reply to such a message may repeat the very thing. Only the start and end of a long message are checked.
    """
    for message in messages:
        found = sentences_of(f"{message.content[:1000]}\n{message.content[1000:][-1000:]}")
        if any(sentence.refusal in ("secret", "private") for sentence in found):
            return True
        first_and_last = models.reader.encode([sentence.text for sentence in [*found[:3], *found[3:][-3:]]])
        if any(
            decide.is_sensitive(prediction, models.thresholds)
            for prediction in models.reader.read(first_and_last, Chat())
        ):
            return True
    return False


def _label_sentences(
    incoming: IncomingMessage, recent_facts: tuple[tuple[RecentFact, ...], ...], models: Models
) -> Iterator[tuple[StatementOrRefusal, int]]:
    """Each sentence as a statement or a refusal, with the number of its paragraph."""
    chat = Chat([message.content for message in incoming.earlier_by_speaker], incoming.reply, incoming.among_people)
    found = sentences_of(without_answered_secrets(incoming.message, incoming.earlier))
    is_impersonal = not any(speaks_of_self(sentence.text) for sentence in found)
    for stretch in stretches(found):
        if stretch[0].refusal:
            yield from ((Refusal(s.text, s.refusal), s.paragraph) for s in stretch if s.refusal)
            continue
        encoded = models.reader.encode([_REDACTED.sub("…", sentence.text) for sentence in stretch])
        predictions = models.reader.read(encoded, chat, _starts_a_line(stretch))
        if _suspects_a_guest(predictions) and not _has_guest_introduction(chat, models):
            predictions = models.reader.read(encoded, Chat(), _starts_a_line(stretch))
        if _is_short_and_about_oneself(found) and _has_no_request_for_pasted_text(predictions, chat, models):
            predictions = [Prediction({**prediction.probabilities, "pasted": 0.0}) for prediction in predictions]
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
                passage_vector=vector / np.linalg.norm(vector),
                passage_change_probability=max(other.probability("changes") for other in predictions[around]),
                recent_facts=recent_facts,
                is_impersonal=is_impersonal,
                beside_pasted=beside_pasted,
            )
            yield statement, sentence.paragraph


def _is_short_and_about_oneself(message: Sequence[Sentence]) -> bool:
    """A longer text, such as a mail, is often pasted with no request. A colon may bring pasted text in."""
    return len(message) <= _MAX_UNPROMPTED_SENTENCES and all(
        ":" not in sentence.text and not FIRST_PERSON.isdisjoint(words(sentence.text)[:1]) for sentence in message
    )


def _has_no_request_for_pasted_text(predictions: Sequence[Prediction], chat: Chat, models: Models) -> bool:
    """Whether the reader suspects pasted text, though neither this message nor the one before sets a task.

    People paste a sentence to have something done with it. With no task, "I am 34, and I work as a nurse." is their
    own, however much it reads like a textbook.
    """
    if max(prediction.probability("pasted") for prediction in predictions) < _PASTED_SUSPECTED:
        return False
    before = [sentence for text in chat.own[-1:] for sentence in sentences(text[-_MAX_GROUP:])]
    nearby = [*predictions, *models.reader.read(models.reader.encode(before), Chat())]
    return all(prediction.probability("task") < 0.5 for prediction in nearby)


def _suspects_a_guest(predictions: Sequence[Prediction]) -> bool:
    return any(prediction.probability("guest") >= _GUEST_SUSPECTED for prediction in predictions)


def _has_guest_introduction(chat: Chat, models: Models) -> bool:
    """Whether one of the speaker's last messages says that a guest is typing.

    The reader sees earlier messages only as a bag of words, in which a mere "Hi" can look like a guest's introduction.
    So here their sentences are read properly, one by one.
    """
    openings = [sentence for text in chat.own[-3:] for sentence in sentences(text[:_MAX_GROUP])]
    openings = [sentence for sentence in openings if len(words(sentence)) > _MAX_GREETING_WORDS]
    return any(
        models.reader.read_alone(encoded).probability("guest") >= 0.5 for encoded in models.reader.encode(openings)
    )


def _starts_a_line(stretch: list[Sentence]) -> list[bool]:
    return [place > 0 and sentence.line > stretch[place - 1].line for place, sentence in enumerate(stretch)]


def _join_continuations(
    parts: list[tuple[StatementOrRefusal, int]], models: Models
) -> list[tuple[StatementOrRefusal, bool]]:
    """Join each sentence to the one before if it continues it: "We adopted a beagle. Her name is Luna."

    Each result comes with a flag that is true if it was joined, in which case it needs a new vector.
    """
    groups: list[tuple[StatementOrRefusal, bool]] = []
    for place, (part, paragraph) in enumerate(parts):
        lead = groups[-1][0] if place and parts[place - 1][1] == paragraph else None
        if (
            isinstance(lead, Statement)
            and isinstance(part, Statement)
            and len(lead.text) + len(part.text) <= _MAX_GROUP
            and decide.belong_together(lead.local, part.local, models.thresholds)
        ):
            groups[-1] = (
                replace(lead, text=f"{lead.text} {part.text}", local=_join_predictions(lead.local, part.local)),
                True,
            )
        else:
            groups.append((part, False))
    return groups


def _join_predictions(lead: Prediction, following: Prediction) -> Prediction:
    """The prediction for two joined sentences.

    Most labels come from the sentence that is likelier to be a fact, with health counting double. The topics come from
    both. The labels that refer back to earlier words come from the first.
    """
    main = max(lead, following, key=lambda prediction: prediction.fact_probability + prediction.probability("health"))
    from_both = (*TOPIC_LABELS, "core", "changes")
    return Prediction(
        {
            **main.probabilities,
            **{label: max(lead.probabilities[label], following.probabilities[label]) for label in from_both},
            **{label: lead.probabilities[label] for label in ("continues", "corrects", "afterthought")},
        }
    )


def _add_contexts(groups: list[tuple[StatementOrRefusal, bool]], models: Models) -> list[StatementOrRefusal]:
    """Give the statements their contexts, and embed anew those whose full text has grown."""
    statements = [part for part, _ in groups if isinstance(part, Statement)]
    question = _find_question(statements, models) if statements else None
    parts: list[StatementOrRefusal] = []
    for part, has_grown in groups:
        if isinstance(part, Statement):
            part = _with_context(part, part is statements[0], question, models)
            part = _reread_full_text(part, models) if has_grown or part.needs_context else part
        parts.append(part)
    return parts


def _with_context(statement: Statement, is_first: bool, question: str | None, models: Models) -> Statement:
    """A message's first statement may answer a question, or continue the last fact of the speaker's last message."""
    if question and is_first and _needs_question(statement, question, models):
        return replace(statement, context=question, needs_context=True)
    # A person's question is always kept, as it shows the subject. An assistant's may contain a wrong guess.
    if statement.source.among_people:
        return replace(statement, context=question)
    last_fact = statement.recent_facts[0][-1].full_text if statement.recent_facts and statement.recent_facts[0] else ""
    if (
        is_first
        and 0 < len(last_fact) <= _MAX_CONTEXT
        and decide.continues_previous(statement.local, models.thresholds)
    ):
        return replace(statement, context=last_fact, needs_context=True)
    return statement


def _reread_full_text(statement: Statement, models: Models) -> Statement:
    """Embed the statement's full text, and add that text's topics: a bare name has a topic only with its question."""
    [encoded] = models.reader.encode([statement.full_text])
    of_full_text, original = models.reader.read_alone(encoded).probabilities, statement.local.probabilities
    topics = {label: max(of_full_text[label], original[label]) for label in TOPIC_LABELS}
    prediction = Prediction({**original, **topics})
    if _is_name_as_answer(statement):
        unassigned = 1 - prediction.fact_probability - prediction.probability(*REQUESTS)
        prediction = Prediction({**prediction.probabilities, "fact": original["fact"] + max(unassigned, 0)})
    return replace(statement, vector=encoded.vector, local=prediction)


def _is_name_as_answer(statement: Statement) -> bool:
    """Whether it is an unfamiliar name that answers an open question, such as "okta" after "Which IdP?".

    Unfamiliar means in none of the shipped sample sentences. Only the question shows that such a word is a fact.
    """
    question, stems = statement.context or "", content_stems(statement.text)
    is_asked = question.endswith(("?", "？")) and bool(_OPEN_QUESTION.search(question))
    return is_asked and 0 < len(words(statement.text)) <= _MAX_NAME_WORDS and any(rarity(stem) == 1 for stem in stems)


def _find_question(statements: list[Statement], models: Models) -> str | None:
    """The question that the other party has just asked, if it may serve as context.

    It may not if it could repeat a secret or something to be forgotten. An assistant's question also has to be needed
    by the first statement.
    """
    incoming = statements[0].source
    ending = [s for line in redact(incoming.reply[-1500:]).splitlines() for s in sentences(line)][-3:]
    question = next((sentence for sentence in reversed(ending) if sentence.endswith(("?", "？"))), None)
    if question is None or any(decide.is_sensitive(statement.local, models.thresholds) for statement in statements):
        return None
    if incoming.among_people:
        return None if is_unsafe_to_repeat(incoming.earlier[-1:], models) else question
    if not _needs_question(statements[0], question, models) or is_unsafe_to_repeat(
        incoming.earlier_by_speaker[-2:], models
    ):
        return None
    return _LEAD_IN.sub("", question)


def _needs_question(statement: Statement, question: str, models: Models) -> bool:
    """Whether the statement is an answer that means nothing without the question.

    A denial of a yes-or-no question does not count: stored with it, "Do you smoke?" would read as a claim.
    """
    answer_words, is_open = words(statement.text), bool(_OPEN_QUESTION.search(question))
    if statement.text.endswith(("?", "？")) or (not is_open and not NEGATIONS.isdisjoint(answer_words)):
        return False
    if len(answer_words) <= _MAX_ANSWER_WORDS and FIRST_PERSON.isdisjoint(answer_words):
        return is_open or len(content_stems(statement.text)) < 2
    return not statement.source.among_people and decide.continues_previous(statement.local, models.thresholds)
