"""Secrets that can be recognised by their form alone, without a sentence that names them."""

import re
from collections.abc import Iterator

Span = tuple[int, int]

# The value of a command's option or of a setting, quoted or bare.
_ARGUMENT = r"""(?P<value>"[^"\n]{1,200}"|'[^'\n]{1,200}'|[^\s"'`-][^\s"'`]*)"""
# Programs, and the flag by which each takes a password. To other programs, the same flag means a port or a path.
_PASSWORD_FLAGS = {
    r"mysql\w{0,9}|mariadb[\w-]{0,9}|7za?|rar|unrar": r"-p",
    r"sshpass|(?:docker|podman|helm|az|oc|cf)(?: registry)? login|mongo(?:sh|dump|restore|export|import)?": r"-p ?",
    r"sqlcmd|bcp|zip|unzip|mosquitto_[ps]ub|ipmitool": r"-P ?",
    r"redis-cli|valkey-cli": r"-a ",
    r"ldap[a-z]{3,6}": r"-w ",
    r"curl|https?|smbclient": r"""(?:-[uUa] ?|--(?:user|auth)[ =])["']?[^\s:%]{0,80}[:%]""",
    r"openssl": r"(?:-k |-pass(?:in|out)? pass:)",
    r"htpasswd": r"-\w{0,3}b\w{0,3} \S{1,80} \S{1,80} ",
    r"keytool|jarsigner": r"-(?:store|key)pass ",
}
_SHAPES = [
    re.compile(pattern)
    for pattern in (
        r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----[\s\S]*?(?:-----END [A-Z ]{0,50}-----|\Z)",
        # Keys that carry their issuer's prefix, then JSON web tokens and Telegram's bot tokens.
        r"(?<![\w-])(?:[spr]k|gh[pousr]|github_pat|glpat|xox[a-z]|xapp|hf|npm|pypi|whsec|shpat|gsk|dop_v1)[-_]"
        r"(?=[\w-]{0,40}(?:[A-Z]|\d[a-z\d]{3}))[\w-]{12,}",
        r"\b(?:AKIA|ASIA)[A-Z0-9]{12,}|\b(?:AIza|ya29\.|hvs\.|SG\.)[\w.-]{19,}[\w-]",
        r"(?<![\w-])(?:eyJ[\w-]{6,}\.[\w.-]{7,}[\w-]|\d{8,10}:AA[\w-]{30,})",
        r"\b(?:Bearer|Basic) (?P<value>(?=\S{0,40}[\d=])[\w.~+/=-]{11,}[\w=])",
        # A password in an address, and a webhook's address, which is all that is needed to post to it.
        r"://[^\s:/@]{0,100}:(?P<value>[^\s/]{1,200})(?=@)",
        r"(?:https?://)?(?<![\w.-])(?=[^\s/]{0,60}\.\w{2,9}/)(?=\S{0,80}?(?:hooks?[./]|/hook))"
        r"(?=\S{0,200}/(?=[\w-]{0,40}(?:\d[A-Za-z]|[A-Z]{2}|[a-z][A-Z]))[\w-]{8})[^\s\"'<>]*[\w/]",
        # An email address paired with a password.
        r"@[\w.-]{3,60} / (?P<value>(?=\S{0,30}[a-z])(?=\S{0,30}\d)[^\s@/]{6,60}[^\s.,@/])(?![^\s.,])",
        # A US social security number, and a BitLocker recovery key.
        r"(?<![\w+-])(?:\d{3}-\d\d-\d{4}|\d{6}(?:-\d{6}){7})(?![\w-])",
        *(
            rf"\b(?:{program})(?: [^\s|;]{{1,80}}){{0,12}}? {flag}{_ARGUMENT}"
            for program, flag in _PASSWORD_FLAGS.items()
        ),
        rf"(?:\bIDENTIFIED BY|\bPASSWORD) (?=['\"]){_ARGUMENT}",
        rf"\becho (?:-n )?{_ARGUMENT} ?\| ?(?:sudo -S|chpasswd|\w{{1,9}} login)",
    )
]
# The last word of a setting's name decides: `db_password` holds a secret and `password_length` does not. The group
# `sure` matches the names that always mean a secret.
_SETTING = re.compile(
    r"(?:(?P<sure>pass(?:word|wd|phrase)|pwd|secret|[_-](?:pass|pw)|(?:api|access|secret|private"
    r"|auth)[_-]?(?:key|token))"
    rf"""|key|token|auth|\bpass|\bsig)(?: ?= ?|["']: ?)(?!=){_ARGUMENT}"""
    r"""|--(?:[a-z]{1,12}-){0,2}(?:password|passphrase|pass|token|secret|api-key) """
    r"""["']?(?P<option>[^\s"'`-][^\s"'`]*)""",
    re.IGNORECASE,
)
# A placeholder for a secret, or code that reads one: `${TOKEN}`, `<password>`, `os.environ`.
_STAND_IN = re.compile(
    r"\$[{(]|\$[A-Z_]+$|[<{\[]|[*.x]+$|[\w.]+[(\[]|(?:os|process|env|self|settings|config)\.|(?i:none|null|true"
    r"|false)\b"
)
_LONG_TOKEN = re.compile(r"(?<![\w+/=.:-])[A-Za-z0-9+/_=-]{24,}")
_HASH_OR_UUID = re.compile(
    r"(?:\w{1,12}[=/-])?(?:(?:0x)?[0-9a-f]+|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})|sha\d+-.*", re.IGNORECASE
)
_CARD = re.compile(
    r"(?<![\w+.-])(?:[2-6]\d{12,18}|\d{4}([ -])\d{4,6}\1\d{4,5}(?:\1\d{4}(?:\1\d{3})?)?)(?![\w-]| \d{4}\b)"
)
# Words such as "order number", which show that the string after them is not a secret, though it looks like one.
NAMES_A_REFERENCE = re.compile(
    r"\b(?:order|tracking|parcel|invoice|ticket|booking|ref|reference|serial|imei|isbn|commit|hash|checksum|digest"
    r"|fingerprint|version|(?:phone|mobile) number)\W{1,3}(?:(?:number|no|id|code|is|was)\W{1,3}){0,3}$",
    re.IGNORECASE,
)
_IBAN_START = re.compile(r"\b[A-Za-z]{2}\d\d(?= ?[A-Za-z0-9]{4})")
_IBAN_LENGTHS = {
    country: length
    for length, countries in {
        15: "NO",
        16: "BE",
        18: "DK FI FO GL NL",
        19: "MK SI",
        20: "AT BA EE KZ LT LU XK",
        21: "CH HR LI LV",
        22: "BG BH CR DE GB GE IE ME RS",
        23: "AE GI IL IQ",
        24: "AD CZ ES MD PK RO SA SE SK TN",
        25: "PT",
        26: "IS TR",
        27: "FR GR IT MC SM",
        28: "AL AZ CY DO GT HU LB PL",
        29: "BR EG QA UA",
        30: "JO KW MU",
        31: "MT",
    }.items()
    for country in countries.split()
}


def shaped_secrets(text: str) -> Iterator[Span]:
    """The spans of all the secrets that their form gives away. They may overlap."""
    for shape in _SHAPES:
        for match in shape.finditer(text):
            start, end = match.span(match.lastgroup or 0)
            if not _STAND_IN.match(text[start:end].strip("\"'")):
                yield start, end
    yield from _setting_secrets(text)
    yield from _ibans(text)
    for pattern, is_secret in ((_LONG_TOKEN, _is_key), (_CARD, _is_card)):
        for match in pattern.finditer(text):
            if is_secret(match[0]) and not NAMES_A_REFERENCE.search(text, max(0, match.start() - 40), match.start()):
                yield match.span()


def looks_generated(token: str) -> bool:
    """Generated keys keep changing between letters and digits, or between cases; names and words do not."""
    changes = len(re.findall(r"(?=[a-z][A-Z]|[A-Za-z]\d|\d[A-Za-z])", token))
    return changes >= max(3, len(token) / 4) and any(map(str.isdigit, token))


def is_stand_in(token: str) -> bool:
    """Whether the token is a placeholder or code that stands for a secret."""
    return bool(_STAND_IN.match(token))


def _setting_secrets(text: str) -> Iterator[Span]:
    """Find the secret values of settings, such as `db_password=...`."""
    for match in _SETTING.finditer(text):
        group = "option" if match["option"] else "value"
        written = re.split(r"[&;]\w{1,30}=", match[group], maxsplit=1)[0].rstrip(".,;)")
        value = written.strip("\"'")
        if match["sure"]:
            is_secret = len(value) > 2
        elif match["option"]:  # in "the --password flag", "flag" is not a value
            is_secret = not (value.isalpha() and value.islower() and len(value) < 9)
        else:  # `sort_key=created_at`, `max_token=4096`
            is_secret = len(value) > 5 and bool(re.search(r"\d[A-Za-z]|[A-Za-z]\d\d", value))
        if is_secret and value and not is_stand_in(value):
            yield match.start(group), match.start(group) + len(written)


def _ibans(text: str) -> Iterator[Span]:
    """Find IBANs by their country's length. The checksum is ignored, as a mistyped number gives nearly as much away."""
    for start in _IBAN_START.finditer(text):
        if length := _IBAN_LENGTHS.get(start[0][:2].upper()):
            rest = re.compile(rf"(?: ?[A-Za-z0-9]){{{length - 4}}}\b").match(text, start.end())
            if rest and sum(map(str.isdigit, rest[0])) >= length / 2:
                yield start.start(), rest.end()


def _is_key(token: str) -> bool:
    return looks_generated(token) and not _HASH_OR_UUID.fullmatch(token)


def _is_card(number: str) -> bool:
    """Whether the number is written like a card's, in four groups of four, or is long and passes the Luhn check."""
    digits = [int(digit) for digit in number if digit.isdigit()][::-1]
    luhn = sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])
    in_four_fours = len(digits) == 16 and len(number) == 19 and number[0] in "3456"
    return in_four_fours or (len(digits) > 13 and luhn % 10 == 0)
