"""Remove keys, tokens, passwords and card numbers. Every pattern is bounded, so the cost is linear."""

import re
from collections.abc import Sequence

MARK = "[secret]"

_LABEL = (
    r"(?:pas{1,3} ?(?:word|wrod|wrd|wd|code|phrase|wort)s?|\b(?:login|log-in) details"
    r"|combination (?:to|for|of|on) (?:my|our|the)"
    r"|\bcode (?:to|for) (?:my|our|the) (?:\w{1,20} )?(?:door|gate|alarm|safe|garage|lock\w{0,3}|phone|building)"
    r"|security (?:answer|question)|maiden name|\bpwd?\b|\bcv[vc]2?\b|\botp\b|\bssn\b"
    r"|(?:(?-i:\bPIN\b)|(?<=your )pin\b|\bpin\b(?=[^.]{0,40}\d{3}))(?: code| number)?"
    r"|(?:api|access|secret|private|licen[cs]e|encryption|ssh|auth|product|recovery|signing)[ _-]?(?:key|token)"
    r"|(?:client|app|webhook|shared|jwt)[ _-]?secret|(?:bearer|session|refresh|bot|github|slack|my|our)[ _-]token"
    r"|(?:security|verification|recovery|backup|2fa|one-time|door|alarm|gate|safe|unlock|access) (?:code|combination)s?"
    r"|(?:seed|recovery|mnemonic) (?:phrase|words)|social security number|card number"
    r"|contraseña|mot de passe|kennwort|senha|wachtwoord|hasło|şifre|пароль|密码|密碼|パスワード|暗証番号|비밀번호)"
)
_NAMES_A_SECRET = re.compile(_LABEL, re.IGNORECASE)
# Nobody chooses these, so plain words beside the name are talk about the key.
_ISSUED = re.compile(r"(?:api|access|auth|ssh|signing|bearer|session|refresh)[ _-]?(?:key|token)", re.IGNORECASE)
_COULD_BE_ISSUED = re.compile(r"[^\W\d]{12}|\d{5}|[^\W\d]\d|\d[^\W\d]|[^\W_][-_=+/!@#$%^&*]+\w|\[secret]")
_LINK = r"(?:\s{0,3}[:=：]|'s|\s(?:is|are|was|to|ist|lautet|es|est|é|è|[-–—])(?=[\s:])|[是为は는])"
_CLAUSE_END = (
    r"[.!?;](?:\s|$)|, (?:and|but|so|please|can|could|i|my)\b| (?:and|but|also|btw|anyway) (?:i|im|ive|my|we|our)\b"
)
# After a label and "is", the rest of the clause goes: a passphrase may hold spaces.
_LABELLED = re.compile(
    rf"{_LABEL}\b[\"']?(?!\s(?:manager|policy|reset|field|hash|protect|rotation|length))"
    rf"(?:,?\s(?!(?:and|but) (?:i|my|we|our)\b)[\w.@'-]{{1,30}}){{0,6}}?"
    rf"{_LINK}[\s:]{{0,9}}(?P<secret>\S(?:(?!{_CLAUSE_END})[^\n。]){{0,400}})"
    rf"|{_LABEL}[是为は는:：](?P<joined>[^\n。，]{{1,200}})",
    re.IGNORECASE,
)
# With no "is", the value must look like one: it has a digit or a symbol, or is in quotes.
_NEAR_LABEL = re.compile(
    rf"{_LABEL}\s(?:\w{{1,20}}\s){{0,2}}?(?P<secret>(?=\S{{0,60}}[\d!@#$%^&*])\S{{3,200}}|[\"'“]\S{{3,200}})"
    rf"|(?<!\S)(?P<before>\S{{3,200}})(?<![.?]) (?:is|as|for) "
    rf"(?:my|our|the) (?:\w{{1,20}} ){{0,2}}{_LABEL}(?! manager)",
    re.IGNORECASE,
)
# What opens something is a secret, whatever it is called: "I unlock my phone with 508812".
_OPENS_WITH = re.compile(
    r"\b(?:unlocks?|opens|disarms?|log(?:s|ged)? ?(?:in|on)(?:to)?|sign(?:s|ed)? ?in(?:to)?)\b"
    r"(?:(?!, | (?:and|but|so) )[^.!?\n]){0,60}?"  # within its own clause
    r"(?: with| using| is|:) (?:\S{1,60} (?:/|and) )?"
    r"(?P<secret>(?=\S{0,60}[\d!#$%^&*]\S)(?!\d\d?(?::\d\d|[ap]m))\S{4,200})",
    re.IGNORECASE,
)
# These words have harmless senses too, so what follows must look like a password.
_AFTER_WEAK_LABEL = re.compile(
    r"\b(?:pass|creds|credentials|log-?in|secret|token|key)\b(?: (?:for|to|on)(?: \S{1,30}){1,3}?)?(?: is| are|:)? "
    r"(?:(?!(?:in|at|on|with|since|is|are) )\S{1,60} (?:/ |and )?)??"
    r"(?P<secret>(?!(?-i:[A-Z]{2,9}-\d+)\b|\S{0,60}@\w{1,60}\.\w)(?=\S{0,60}[a-z])(?=\S{0,60}(?:\d|[!#$%^&*]\w))\S{7,200}"
    r"|(?<= / )\S{3,200})",
    re.IGNORECASE,
)
_VALUE = r"(?<!\S)(?=\S{0,60}(?:\d|\w[!@#$%^&*]\w))\S{4,200}"
_IN_NEXT_SENTENCE = re.compile(
    rf"{_LABEL}[^.!?\n]{{0,60}}[.!?]\s{{1,3}}(?:it|its|it['’]s|that|mine|the \w{{1,9}} one)\b[^.!?\n]{{0,20}}?"
    rf"(?P<secret>{_VALUE})",
    re.IGNORECASE,
)
_GIVEN_ALONE = re.compile(rf"^(?:[\w'’]{{1,9}},? ){{0,3}}(?P<secret>{_VALUE})\s{{0,9}}$")
_SHORT_OPENING = re.compile(r"^\s*(?:\S+\s+){0,9}\S+(?=\s*$|(?<=[^.!?])[.!?]\s|\n)")
_ODD_SPACE = re.compile("[\u00a0\u2007\u2009\u202f]")
_SHAPES = re.compile(
    r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----[\s\S]*?(?:-----END [A-Z ]{0,50}-----|\Z)"
    r"|(?<![\w-])(?:sk|pk|rk|gh[pousr]|github_pat|glpat|xox[a-z]|hf|npm|pypi|whsec|shpat|gsk)[-_](?=[\w-]{0,40}[\dA-Z])[\w-]{12,}"
    r"|\b(?:AKIA|ASIA)[A-Z0-9]{12,}|\bAIza[\w-]{20,}|(?<![\w-])eyJ[\w-]{8,}\.[\w.-]{8,}"
    r"|\b\d{3}-\d\d-\d{4}\b"
    r"|\b[A-Z]{2}\d\d(?: ?[A-Z0-9]{4}){3,7}(?: ?[A-Z0-9]{1,3})?\b"
    r"|://[^\s:/@]{0,100}:(?P<secret>[^\s/]{1,200})(?=@)"
    r"|\b(?:Bearer|Basic) (?P<credential>(?=\S{0,40}[\d=])[\w.~+/=-]{12,})"
    r"|(?i:key|token|secret|pass|pwd|auth)\w{0,20}[\"']?(?: ?= ?|[\"']: ?)(?P<assigned>[^\s&]{6,})"
)
_LONG_TOKEN = re.compile(r"(?<![\w+/=.:-])(?<![Cc]ommit )[A-Za-z0-9+/_=-]{24,}")
_DIGITS = re.compile(r"(?<![\d-])\d(?:[ -]?\d){12,18}(?!\d)")
_CARD_LAYOUT = re.compile(r"\d{4}([ -])\d{4}\1\d{4}\1\d{4}")
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)


def redact(text: str) -> str:
    """The text with `MARK` in place of each secret."""
    text = _ODD_SPACE.sub(" ", text)
    for pattern in (_SHAPES, _OPENS_WITH, _AFTER_WEAK_LABEL):
        text = pattern.sub(_blank, text)
    text = _LONG_TOKEN.sub(lambda match: MARK if _looks_random(match[0]) else match[0], text)
    text = _DIGITS.sub(lambda match: MARK if _is_card(match[0]) else match[0], text)
    if names_a_secret(text):
        for pattern in (_LABELLED, _NEAR_LABEL, _IN_NEXT_SENTENCE):
            text = pattern.sub(lambda match: match[0] if _only_mentions_a_key(match) else _blank(match), text)
    return text


def names_a_secret(text: str) -> bool:
    return bool(_NAMES_A_SECRET.search(text))


def redact_reply(earlier: Sequence[str], reply: str) -> str:
    """A reply to "What is your password?" has no sign of its own that it holds one. `earlier` is oldest first."""
    if any(names_a_secret(text[-300:]) for text in earlier[-2:]):
        reply = _GIVEN_ALONE.sub(_blank, reply)
    before = "".join(earlier[-1:])
    ending = re.split(r"(?<=[.!?\n])\s", before[-300:].strip())[-3:]
    asked = next((sentence for sentence in reversed(ending) if sentence.endswith(("?", "？"))), ending[-1])
    if not (names_a_secret(asked) or "credentials" in asked):
        return reply
    start = _SHORT_OPENING.sub(MARK, reply[:500]) if asked.endswith(("?", "？", ":")) else reply[:500]
    return re.sub(_VALUE, MARK, start) + reply[500:]


def _blank(match: re.Match[str]) -> str:
    start, end = match.span(match.lastgroup or 0)
    return match.string[match.start() : start] + MARK + match.string[end : match.end()]


def _only_mentions_a_key(match: re.Match[str]) -> bool:
    """As in "my API key is not in the repository", or "the limits for my API key"."""
    value = match[match.lastgroup or 0]
    is_prose = len(value.split()) > 2 or match[0].startswith(f"{value} for ")
    return is_prose and not _COULD_BE_ISSUED.search(value) and not names_a_secret(_ISSUED.sub("", match[0]))


def _looks_random(token: str) -> bool:
    """Generated keys keep changing between letters and digits, or between cases; names and words do not."""
    if _UUID.fullmatch(token):
        return False
    changes = len(re.findall(r"(?=[a-z][A-Z]|[A-Za-z]\d|\d[A-Za-z])", token))
    return changes >= len(token) / 4 and any(map(str.isdigit, token))


def _is_card(number: str) -> bool:
    digits = [int(digit) for digit in number if digit.isdigit()][::-1]
    luhn = sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])
    return luhn % 10 == 0 or bool(_CARD_LAYOUT.search(number))
