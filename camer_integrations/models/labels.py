"""The questions that the reader answers about a sentence. training/LABELS.md defines the answers."""

KEPT_KINDS = ("fact", "preference", "event", "plan", "health", "instruction")
REQUESTS = ("task", "advice", "recall")
# Questions that are answered by a special lookup, such as "what is coming up?".
LOOKUPS = ("who", "upcoming", "last-time", "about-me", "you-said")
# The ways in which a sentence may not be the speaker's own, sincere statement.
NOT_OWN = ("pasted", "imagined", "joke", "automated", "guest")
REQUESTS_TO_FORGET = ("forget", "forget-last", "forget-all", "private")
TRAITS = ("others", "past", "temporary")
"""The labels that a memory keeps, beside its kind and topics."""

TOPICS = (
    *("name", "age", "origin", "language", "beliefs", "looks", "contact", "legal"),
    *("home", "housing", "vehicle", "devices", "services", "orders"),
    *("partner", "children", "family", "friends", "pets"),
    *("health", "allergy", "medication", "diet", "food", "habits", "exercise"),
    *("hobby", "music", "books", "screen", "travel", "dates"),
    *("income", "money", "job", "work", "study", "business", "deal"),
    *("project", "stack", "infra", "conventions", "replies"),
)
SINGLE_VALUED = ("name", "age", "home", "job", "study", "diet", "vehicle", "partner", "income")
"""The topics on which a person mostly has one value at a time."""
TOPIC_LABELS = tuple(f"@{topic}" for topic in TOPICS)

_YES_OR_NO = ("continues", "follows", "changes", "ends", "core", "wide", "secret", *TRAITS, *TOPIC_LABELS)

# Each question has one right answer: one of these labels, or none of them.
QUESTIONS = (
    KEPT_KINDS,
    REQUESTS,
    LOOKUPS,
    NOT_OWN,
    (*REQUESTS_TO_FORGET, "keep"),
    ("corrects", "afterthought"),
    *((label,) for label in _YES_OR_NO),
)
LABELS = [label for labels in QUESTIONS for label in labels]
