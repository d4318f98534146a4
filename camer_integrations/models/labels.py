"""The questions that the reader answers about a sentence. training/LABELS.md defines the answers."""

KEPT_KINDS = ("fact", "preference", "event", "plan", "health", "instruction")
REQUESTS_TO_FORGET = ("forget", "forget-last", "forget-all")
NOT_OWN = ("pasted", "imagined", "joke", "automated")
ATTRIBUTES = ("name", "age", "home", "job", "study", "diet", "vehicle", "relationship", "income", "phone")

# Each question has one right answer: one of these, or none of them.
QUESTIONS = {
    "kind": KEPT_KINDS,
    "request": ("task", "advice", "recall"),
    "voice": NOT_OWN,
    "forgetting": REQUESTS_TO_FORGET,
    "correction": ("corrects",),
    "continuation": ("continues",),
    "follow-up": ("follows",),
    "change": ("changes",),
    "attribute": ATTRIBUTES,
}
LABELS = [label for labels in QUESTIONS.values() for label in labels]

# What Camer acts on. Each is a yes when its labels together reach the threshold that fitting chose.
VERDICTS = {
    "tells": KEPT_KINDS,
    "not own": NOT_OWN,
    "health": ("health",),
    "instruction": ("instruction",),
    "forget": REQUESTS_TO_FORGET,
    "corrects": ("corrects",),
    "continues": ("continues",),
    "follows": ("follows",),
    "changes": ("changes",),
    "attribute": ATTRIBUTES,
}
