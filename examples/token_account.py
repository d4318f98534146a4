"""The chatbot's token accounting: what was sent, against what the full history would have cost."""

from collections import Counter
from dataclasses import dataclass

TOKENS_PER_MESSAGE = 4  # its role and delimiters


@dataclass(frozen=True)
class Tokens:
    count: int = 0
    estimated: bool = False

    def __add__(self, other):
        return Tokens(self.count + other.count, self.estimated or other.estimated)

    def __sub__(self, other):
        return self + Tokens(-other.count, other.estimated)

    def __str__(self):
        return f"{'~' if self.estimated else ''}{self.count:,}"


class TokenAccount:
    def __init__(self, count_tokens):
        self.count_tokens = count_tokens
        self.sent = self.full = self.admission = Tokens()
        self.turns = self.admission_calls = 0
        self.scorers = Counter()

    def add_turn(self, prompt, history, reply):
        """Returns the turn's figures as a line of text."""
        estimate = Tokens(self.estimate(prompt), estimated=True)
        reported = (reply.usage_metadata or {}).get("input_tokens")
        sent = Tokens(reported) if reported else estimate
        # No provider saw the full history, so the part in which it differs from the prompt is always an estimate.
        full = sent + Tokens(self.estimate(history), estimated=True) - estimate
        self.turns, self.sent, self.full = self.turns + 1, self.sent + sent, self.full + full
        return f"prompt {sent}, full history {full}"

    def add_admission(self, remembered):
        usage = remembered.usage
        is_uncounted = usage.calls > 0 and not usage.total_tokens  # a call that timed out may still be billed
        self.admission += Tokens(usage.total_tokens, usage.estimated or is_uncounted)
        self.admission_calls += usage.calls
        self.scorers.update(decision.scorer for decision in remembered.decisions)

    def estimate(self, messages):
        return sum(self.count_tokens(message.text) + TOKENS_PER_MESSAGE for message in messages)

    def totals(self):
        saved = self.full - self.sent - self.admission
        share = f"{saved.count / self.full.count:.0%}" if self.full.count else ""
        rated = f"the LLM rated {self.scorers['llm']} statements and failed on {self.scorers['fallback']}"
        rows = [
            ("Full history", self.full, ""),
            ("Prompts sent", self.sent, ""),
            (
                "Admission",
                self.admission,
                f"{_counted(self.admission_calls, 'call')}; {rated}" if self.admission_calls else "no LLM call",
            ),
            ("Saved", saved, share),
        ]
        lines = [f"  {label:<13}{tokens!s:>9}  {note}".rstrip() for label, tokens, note in rows]
        return "\n".join([f"Tokens in {_counted(self.turns, 'turn')} (~ marks an estimate):", *lines])


def _counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
