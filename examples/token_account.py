"""The chatbot's token accounting: what was sent, against what the full history would have cost."""

from collections import Counter
from dataclasses import dataclass
from datetime import timedelta
from itertools import takewhile

TOKENS_PER_MESSAGE = 4  # its role and delimiters
# Typical terms of a provider's prompt cache. Change them to your provider's.
CACHE_MINIMUM, CACHE_LIFETIME, CACHED_PRICE = 1024, timedelta(minutes=5), 0.1


@dataclass(frozen=True)
class Tokens:
    """A number of tokens, and whether any part of it is an estimate."""

    count: int = 0
    estimated: bool = False

    def __add__(self, other):
        return Tokens(self.count + other.count, self.estimated or other.estimated)

    def __sub__(self, other):
        return self + Tokens(-other.count, other.estimated)

    def __str__(self):
        return f"{'~' if self.estimated else ''}{self.count:,}"


class Prompts:
    """A series of prompts, and how much of them a cache covers."""

    def __init__(self, estimate):
        self.estimate = estimate
        self.total = self.cached = Tokens()
        self.last, self.last_at = [], None

    def add(self, prompt, tokens, at, reported=None):
        """Count a prompt, and return its figures as text.

        `reported` is the provider's count of cached tokens. Without it, the cache is assumed to cover the opening
        messages that this prompt shares with the previous one.
        """
        pairs = takewhile(lambda pair: pair[0].content == pair[1].content, zip(prompt, self.last, strict=False))
        shared = min(self.estimate([message for message, _ in pairs]), tokens.count)
        is_cached = shared >= CACHE_MINIMUM and at - self.last_at <= CACHE_LIFETIME
        cached = Tokens(shared if is_cached else 0, estimated=True) if reported is None else Tokens(reported)
        self.total, self.cached, self.last, self.last_at = self.total + tokens, self.cached + cached, prompt, at
        return f"{tokens} ({cached} cached)"

    def billed(self):
        """The cost in full-price tokens, after the discount on cached ones."""
        return self.total - Tokens(round(self.cached.count * (1 - CACHED_PRICE)), estimated=True)

    def note(self):
        return f"{self.cached} cached {_share(self.cached, self.total)}"


class TokenAccount:
    """Running totals for the prompts sent, the full history that they replace, and admission's LLM calls."""

    def __init__(self, count_tokens):
        self.count_tokens = count_tokens
        self.sent, self.full, self.admission = Prompts(self.estimate), Prompts(self.estimate), Tokens()
        self.turns = self.admission_calls = 0
        self.scorers = Counter()

    def add_turn(self, prompt, history, reply, at):
        """Count one turn, and return its figures as a line of text."""
        estimate, usage = Tokens(self.estimate(prompt), estimated=True), reply.usage_metadata or {}
        sent = Tokens(usage["input_tokens"]) if usage.get("input_tokens") else estimate
        # No provider saw the full history, so the part in which it differs from the prompt is always an estimate.
        full = sent + Tokens(self.estimate(history), estimated=True) - estimate
        cached = usage.get("input_token_details", {}).get("cache_read")
        self.turns += 1
        return f"prompt {self.sent.add(prompt, sent, at, cached)}, full history {self.full.add(history, full, at)}"

    def add_admission(self, remembered):
        usage = remembered.usage
        is_uncounted = usage.calls > 0 and not usage.total_tokens  # a call that timed out may still be billed
        self.admission += Tokens(usage.total_tokens, usage.estimated or is_uncounted)
        self.admission_calls += usage.calls
        self.scorers.update(decision.scorer for decision in remembered.decisions)

    def estimate(self, messages):
        return sum(self.count_tokens(message.text) + TOKENS_PER_MESSAGE for message in messages)

    def totals(self):
        saved = self.full.total - self.sent.total - self.admission
        on_the_bill = self.full.billed() - self.sent.billed() - self.admission
        rated = f"the LLM rated {self.scorers['llm']} statements and failed on {self.scorers['fallback']}"
        calls = f"{_counted(self.admission_calls, 'call')}; {rated}" if self.admission_calls else "no LLM call"
        price = f"with a cached token at {CACHED_PRICE:.0%} of the price"
        rows = [
            ("Full history", self.full.total, self.full.note()),
            ("Prompts sent", self.sent.total, self.sent.note()),
            ("Admission", self.admission, calls),
            ("Saved", saved, f"{_share(saved, self.full.total)} with no cache"),
            ("On the bill", on_the_bill, f"{_share(on_the_bill, self.full.billed())} saved, {price}"),
        ]
        lines = [f"  {label:<13}{tokens!s:>9}  {note.strip()}" for label, tokens, note in rows]
        return "\n".join([f"Tokens in {_counted(self.turns, 'turn')} (~ marks an estimate):", *lines])


def _share(part, whole):
    return f"({part.count / whole.count:.0%})" if whole.count else ""


def _counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
