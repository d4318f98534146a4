"""Remove passwords, keys, codes and the numbers of cards, accounts and identity documents.

A secret is found either by its shape (`secret_shapes`), or by a label (`secret_words`) that is linked to a value of the
right sort. In "my PIN is 4471", "PIN" is the label, "is" the link and "4471" the value. Only the value is removed. A
bounded stretch of text is read around each label, so the cost is linear.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, takewhile

from camer_integrations.language import secret_words as words
from camer_integrations.language.secret_shapes import (
    NAMES_A_REFERENCE,
    Span,
    is_stand_in,
    looks_generated,
    shaped_secrets,
)
from camer_integrations.language.secret_words import Sort

MARK = "[secret]"

_REACH = 14  # tokens from a label to its value
# Makes spaces and punctuation ASCII. Each character maps to one character, so positions also apply to the original.
_TO_ASCII = str.maketrans("\u00a0\u2007\u2009\u202f’‘“”„«»「」：，。？！", '    \'\'""""""":,.?!')
# A word or a value, without the punctuation around it.
_TOKEN = re.compile(
    rf"""'s\b|->|[{words.UNSPACED_LETTERS}]{{1,20}}|[^\s\w$#@*\[<+]|\n"""
    rf"""|[^\s{words.UNSPACED_LETTERS}]{{0,300}}[^\s{words.UNSPACED_LETTERS}.,;:?)"'`]"""
)
_UNSPACED = re.compile(f"[{words.UNSPACED_LETTERS}]")
_QUOTED = re.compile(r"""(["'`])([^\n"'`]{3,100})\1""")
# Digits as people group them: "8841", "19 47 3", "PX 48 20 73 C", "K5QW-4ZLT", "five two nine one".
_GROUP = r"(?:[A-Za-z]{0,9}\d[A-Za-z\d]{0,80}|[A-Z]{2,6}(?![a-z]))"
_DIGIT_NAME = r"(?:zero|oh|one|two|three|four|five|six|seven|eight|nine|double)"
_NUMBER = re.compile(
    rf"[#*]?(?:[a-z]{{2}} (?=\d\d \d\d \d\d [a-d]\b))?{_GROUP}(?:[ ./-]{_GROUP}){{0,15}}(?:[ -][A-HJ-Z]\b"
    rf"| [b-d]\b)?[#*]?"
    rf"(?![A-Za-z\d%]|[,:]\d)|(?P<spoken>(?i:{_DIGIT_NAME}(?:[ ,-]{{1,2}}{_DIGIT_NAME}){{2,20}}))\b"
)
_DATE = re.compile(r"\d\d?[./]\d\d?[./](?:19|20)?\d\d|(?:19|20)\d\d[/-](?:[01]\d-[0-3]\d|\d\d)|\d\d?[./]\d\d(?:\d\d)?")
# Wallets draw from a list of words of three to eight letters, which lacks the commonest words of prose.
_SEED_WORD = r"(?:\d\d?[.)] ?)?(?!(?:the|and|for|are|was|with|but|not|from|our|your|has|its|please)\b)[a-z]{3,8}\b"
_SEED = re.compile(rf"{_SEED_WORD}(?:,?\s{_SEED_WORD}){{11,24}}", re.IGNORECASE)
_PLAIN_WORDS = re.compile(r"[^\W\d][\w-]{2,40}(?: [\w'-]{1,40}){0,7}")
# A word whose ending suggests that it describes a secret, as in "my password is compromised".
_DESCRIPTION = re.compile(r"\w{2,}(?:[^e]ed|ing|ly|able|ible|less|ous|ful|ive)")
_MACHINE_MADE = re.compile(r"\w{12}|_|[^aeiou\W]{4}")  # too long or too odd for a word, so probably machine-generated
_ADDRESS = re.compile(
    r"\S{1,64}@[\w-]{1,60}\.[a-z.]{2,20}|\w{2,9}://.*|[\w.-]{1,60}\.(?:com|org|net|io|py|js|json|ya?ml|txt|pem)"
)
# A value and its link, just before a label: "4471 is my ". The empty group `subject` matches if there is no link.
_BEFORE_LABEL = re.compile(
    r"(?<!\S)(?P<value>\S{3,200}) (?:(?:is|was|as|for) (?:my|our|the|an?) (?:\w{1,20} ){0,2}|is what "
    r"|a (?:\w{1,9} ){1,2}|(?P<subject>))$",
    re.IGNORECASE,
)
# The noun in "length of the ", just before a label.
_PROPERTY_OF = re.compile(r"\b(\w+) (?:number )?(?:for|of|de) (?:(?:my|our|the|a) (?:\w+ )?)?$")
# What separates the values in a list.
_LIST_SEPARATOR = re.compile(r", | and | or | / | then ")


def redact(text: str) -> str:
    """The text with `MARK` in place of each secret."""
    plain = text.translate(_TO_ASCII)
    return _mask_spans(text, [*shaped_secrets(plain), *_labelled_secrets(plain), *_unlocking_secrets(plain)])


def redact_reply(earlier: Sequence[str], reply: str) -> str:
    """Redact a reply to a question such as "What is your password?", where only the question shows that it is a secret.

    `earlier` holds the messages before the reply, oldest first.
    """
    plain = reply[:500].translate(_TO_ASCII)
    tokens = list(_TOKEN.finditer(plain))
    ending = re.split(r"(?<=[.!?\n])\s", "".join(earlier[-1:])[-300:].translate(_TO_ASCII).strip())[-3:]
    question = next((sentence for sentence in reversed(ending) if sentence.endswith("?")), ending[-1])
    sorts = _sorts_named(question)
    spans = []
    if sorts & {Sort.PASSWORD, Sort.CODE} and question.endswith(("?", ":")):
        # A password can be any few words, so a short first sentence is removed whole.
        opening = re.match(r"\s*(?:\S+\s+){0,9}\S+(?=\s*$|(?<=[^.!?])[.!?]\s|\n)", plain)
        spans = [opening.span()] if opening else []
    if len(plain.split()) <= 4:  # a value given alone may answer something said a turn before
        sorts = sorts.union(*(_sorts_named(text[-300:].translate(_TO_ASCII)) for text in earlier[-2:]))
    if re.search(r"\b(?:seed|recovery|mnemonic)\b", question, re.IGNORECASE):
        sorts.add(Sort.SEED)
    spans += [span for sort in sorts for token in tokens if (span := _value_at(sort, plain, token))]
    return _mask_spans(reply, spans)


def _sorts_named(text: str) -> set[Sort]:
    """The sorts of secret that the text names beyond doubt."""
    sorts = {_sort_of(label) for label in words.LABEL.finditer(text) if _is_subject(label) or "credentials" in text}
    return sorts - {Sort.SEED, Sort.LOCK, Sort.HINT} | ({Sort.PASSWORD} if "credentials" in text else set())


def _sort_of(label: re.Match[str]) -> Sort:
    return Sort[str(label.lastgroup).partition("_")[0]]


def _is_subject(label: re.Match[str]) -> bool:
    """Whether the text is about the secret itself. False for "the password policy" and "the length of the password"."""
    after = _TOKEN.search(label.string, label.end(), label.end() + 40)
    property_of = _PROPERTY_OF.search(label.string, max(0, label.start() - 40), label.start())
    return not (after and after[0].lower() in words.OTHER_TOPICS) and not (
        property_of and property_of[1].lower() in words.OTHER_TOPICS
    )


def _labelled_secrets(text: str) -> Iterator[Span]:
    """Find the values before and after each label, including any further values in a list."""
    last_end = 0
    for label in words.LABEL.finditer(text):
        if label.start() < last_end or not _is_subject(label):
            continue
        sort = _sort_of(label)
        yield from _value_before(sort, label)
        span = _value_after(sort, label)
        while span:  # "the backup codes are 4820-1937 and 7716-0452"
            yield span
            last_end = span[1]
            separator = _LIST_SEPARATOR.match(text, last_end)
            token = separator and _TOKEN.match(text, separator.end())
            span = _value_at(sort if label[0].endswith("s") else Sort.HINT, text, token) if token else None


def _unlocking_secrets(text: str) -> Iterator[Span]:
    """Find the values beside a verb of unlocking or logging in, as in "log in as dana with Tern&Gannet31"."""
    for verb in words.OPENS.finditer(text):
        yield from _value_before(Sort.CODE, verb)
        linked = False
        for token in _tokens_after(verb):
            word = token[0].lower()
            if word in words.OTHER_TOPICS or word in {".", "?", "!", "\n", "but", "so", MARK}:
                break
            if linked and (span := _value_at(Sort.CODE, text, token)):
                yield span
                break
            linked = word in words.WITH | {"is", ":", "/", "type", "enter", "press"} or (linked and word == '"')


def _tokens_after(label: re.Match[str]) -> Iterator[re.Match[str]]:
    tokens = _TOKEN.finditer(label.string, label.end(), label.end() + 500)
    return islice(tokens, _REACH)


def _value_before(sort: Sort, label: re.Match[str]) -> Iterator[Span]:
    """Find a value that comes before its label, as in "Zebra!77 is my email password"."""
    text = label.string
    if sort in (Sort.SEED, Sort.LOCK) or not (
        match := _BEFORE_LABEL.search(text, max(0, label.start() - 120), label.start())
    ):
        return
    if match["subject"] is not None and not label[0].lower().startswith(("gets", "lets", "unlocks", "disarms")):
        # With no link, a value can only be the subject of a verb: "6614 gets me into the dispensary".
        return
    before = text[max(0, match.start() - 30) : match.start()].lower().split()
    token = _TOKEN.match(text, match.start() + (match[0][0] in "\"'`"))
    if not token or words.OTHER_TOPICS.intersection(before[-3:]):
        return
    if span := _value_at(sort, text, token):
        # A number before "for" is a price ("I paid 120 for the padlock"), unless it follows "use".
        if not (token[0].isdigit() and " for " in match[0]) or before[-1:] == ["use"]:
            yield span
    elif before[-1:] == ["use"] and label[0][-1] != "s":
        chosen = token[0].islower() and _could_be_chosen(token[0])  # a capital suggests a product
        if (sort is Sort.PASSWORD and chosen) or (sort is Sort.KEY and _MACHINE_MADE.search(token[0])):
            yield token.span()


def _value_after(sort: Sort, label: re.Match[str]) -> Span | None:
    """Walk from the label to the first value that follows it at once, or follows a link such as "is"."""
    text = label.string
    english = label.lastgroup == sort.name
    vague = sort in (Sort.LOCK, Sort.HINT)
    passed: list[str] = []  # the words walked over, other than links and fillers
    link = ""
    left_clause = False  # whether the walk has left the label's own clause
    for token in _tokens_after(label):
        word = token[0].lower()
        if word == MARK or word in words.OTHER_TOPICS:
            return None
        if link or not passed or (not english and not left_clause):
            if span := _value_at(sort, text, token):
                if NAMES_A_REFERENCE.search(text, max(label.end(), span[0] - 40), span[0]):
                    return None
                # A bare number says little when the label is an everyday word or the link is loose.
                if not (text[slice(*span)].isdigit() and _is_loosely_linked(sort, label, passed, link, word)):
                    return span
            if (
                link in words.IS | {"to", "/"}
                and not left_clause
                and (span := _plain_word_value(sort, label, token, link))
            ):
                return span
        if word in words.IS or word in words.LEADS_TO or (word == "/" and (passed or link)):
            left_clause = left_clause or bool(link in words.IS and passed and vague)
            link = word
        elif _UNSPACED.match(word):
            link = ":" if word[-1] in "是为為は는은" else ""
        elif word == "." and text[token.start() - 3 : token.start()].lower() in (" no", " nr"):
            continue  # "passport no. 123456789"
        elif word in {".", "?", "!", ";", "\n"}:
            # The value can open the next sentence: "I have a new password. It is ...".
            if not (
                link == ":" or re.match(r"(?i)\s{0,3}(?:it|its|mine|that|the \w+ one)\b", text[token.end() :][:30])
            ):
                return None
            passed.append(word)
            left_clause = link != ":"
        elif word in words.FILLERS or word in "\"'`(),":
            continue
        elif (
            not passed
            and not link
            and english
            and not _is_verb(word)
            and word not in words.AFTER_A_SUBJECT
            and sort is not Sort.SEED
        ):
            # The label only describes another noun, unless that is a user's name: "login dana / Sunshine22".
            pair = re.compile(r" (?:/ |and )?").match(text, token.end())
            second = pair and _TOKEN.match(text, pair.end())
            return (
                _value_at(Sort.HINT, text, second)
                if second and (not word.isalpha() or text.startswith(" /", token.end()))
                else None
            )
        else:
            if link and (_ADDRESS.fullmatch(word) or text.startswith(" / ", token.end())):
                continue  # a user's name, with the password to follow
            left_clause = left_clause or link in words.IS or word in ("and", "but")
            if (
                left_clause
                and word not in words.NOT_A_VALUE
                and link not in words.IS
                and passed[-1:] in (["my"], ["our"])
            ):
                return None  # a new subject: "I lost my passport and my phone is ..."
            passed.append(word)
            link = ""
    return None


def _is_verb(word: str) -> bool:
    return word.endswith("ed") or word in ("opens", "works", "goes", "ends", "came", "went")


def _is_loosely_linked(sort: Sort, label: re.Match[str], passed: list[str], link: str, number: str) -> bool:
    """Whether a bare number is too weakly tied to the label to count as its value."""
    if label[0].lower() in ("pin", "pins") and len(number) < 4:  # "pin 101 on the board"
        return True
    if label[0].lower().endswith(("account", "checking")):  # a short number is probably a balance
        return len(number) < 7
    if sort is Sort.LOCK:  # "gate 114", "the alarm is at 0630", "our building is 1200"
        return len(number) < 4 or link not in words.IS | {"takes"} or len(passed) > 4
    return bool(passed) and link == "to" and passed[-1] not in ("it", "changed", "set") and len(passed) > 3


def _value_at(sort: Sort, text: str, token: re.Match[str]) -> Span | None:
    """The span of a value of this sort that starts at the token, if its form alone shows that it is one."""
    word = token[0]
    if sort is Sort.SEED:
        return None if word.lower() in words.FILLERS else _seed_at(text, token.start())
    if is_stand_in(word) or _ADDRESS.fullmatch(word) or words.TECHNICAL_NAME.fullmatch(word):
        return None
    number = _NUMBER.match(text, token.start())
    if number and number.end() >= token.start() + len(word.rstrip("!")) and _is_secret_number(sort, number):
        return number.span()
    if sort is Sort.DOCUMENT or len(word) < 5 or _UNSPACED.match(word) or not any(map(str.isalpha, word)):
        return None
    mixed = any(map(str.isdigit, word)) or re.search(r"[!@#$%^&*+][\w!$]", word)
    if sort in (Sort.PASSWORD, Sort.KEY):
        return token.span() if mixed else None
    is_ticket = re.fullmatch(r"[A-Z]{2,9}-\d+|[a-z_]+[_-]v?\d", word)
    return token.span() if mixed and len(word) > 6 and not is_ticket else None


def _seed_at(text: str, start: int) -> Span | None:
    """The span of a wallet's seed phrase that begins at `start`, if there is one."""
    run = _SEED.match(text, start)
    found = list(re.finditer("[a-z]+", run[0].lower())) if run else []
    if not found or sum(word[0] in words.NOT_A_VALUE for word in found) > len(found) / 3:
        return None
    # A seed phrase has a multiple of three words. Any that are left over belong to the sentence.
    return start, start + found[len(found) // 3 * 3 - 1].end()


def _is_secret_number(sort: Sort, number: re.Match[str]) -> bool:
    text = number.string
    after = _TOKEN.search(text, number.end(), number.end() + 20)
    if _DATE.fullmatch(number[0]) or (after and after[0].lower() in words.UNITS):
        return False
    if re.match(r"[A-Z]+ [A-Z]+ ", number[0]):  # prose in capitals
        return False
    digits = len(re.findall(r"\w+" if number["spoken"] else r"\d", number[0]))
    if sort is Sort.HINT:
        return looks_generated(number[0])
    if sort is Sort.KEY:
        return digits >= 6 or (digits > 0 and len(number[0]) >= 12)
    if sort is Sort.DOCUMENT:
        return digits >= 6 or (digits >= 4 and len(number[0]) >= 8 and number[0].isupper())
    return digits >= 3


def _plain_word_value(sort: Sort, label: re.Match[str], token: re.Match[str], link: str) -> Span | None:
    """Find a value made of plain words. Only its position, as after "the password is", distinguishes it from prose."""
    text = label.string
    paired = label[0].lower() in ("creds", "credentials", "login") and text.endswith(" / ", 0, token.start())
    if sort not in (Sort.PASSWORD, Sort.KEY) and not paired:
        return None
    if quoted := _QUOTED.match(text, token.start()):
        return None if is_stand_in(quoted[2]) else quoted.span(2)
    before = text[max(0, label.start() - 40) : label.start()].lower().split()
    run = _PLAIN_WORDS.match(text, token.start())
    if not run or words.OTHER_TOPICS.intersection(before[-4:]) or label[0].endswith(("words", "keys", "tokens")):
        return None
    if link == "to" and not {"set", "changed", "reset", "updated"}.intersection(
        before + text[label.end() : token.start()].split()
    ):
        return None
    if _UNSPACED.match(run[0]) or _ADDRESS.fullmatch(token[0]) or words.TECHNICAL_NAME.fullmatch(token[0]):
        return None
    phrase = list(takewhile(lambda word: word.lower() not in words.ENDS_A_VALUE, run[0].split()))
    if len(phrase) < 3 or sort is Sort.KEY:
        chosen = bool(phrase) and all(map(_could_be_chosen, phrase))
    else:  # "correct horse battery": a passphrase may hold any word, but prose has more common words
        common = [word for word in phrase if word.lower() in words.NOT_A_VALUE]
        chosen = not common[1:] and all(len(word) > 4 for word in common) and not _DESCRIPTION.fullmatch(phrase[0])
    if sort is Sort.KEY:  # nobody chooses a key, so a real word after the label is only prose
        chosen = chosen and len(phrase) == 1 and bool(_MACHINE_MADE.search(phrase[0]))
    return (run.start(), run.start() + len(" ".join(phrase))) if chosen else None


def _could_be_chosen(word: str) -> bool:
    """Whether someone might choose this word as a password, unlike "weak", "compromised" or "bcrypt"."""
    if words.TECHNICAL_NAME.fullmatch(word):
        return False
    return word.lower() not in words.NOT_A_VALUE and (len(word) > 14 or not _DESCRIPTION.fullmatch(word))


def _mask_spans(text: str, spans: Iterable[Span]) -> str:
    """Replace each span with `MARK`. Overlapping spans share one mark."""
    kept: list[str] = []
    last_end = 0
    for start, end in sorted(spans):
        if start >= last_end:
            kept += [text[last_end:start], MARK]
        last_end = max(last_end, end)
    return "".join(kept) + text[last_end:]
