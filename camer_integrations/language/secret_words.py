"""The vocabulary of secrets: what they are called, and the words that link a name to a value."""

import re
from enum import Enum


class Sort(Enum):
    """A kind of secret. Each label, such as "PIN", has one, which determines what its value must look like."""

    SEED = "a long run of plain words"
    PASSWORD = "anything, even plain words"
    DOCUMENT = "a long number, perhaps with letters"
    KEY = "a string that a machine issued"
    CODE = "a few digits, or an obvious password"
    LOCK = "as a code, but the label is a thing with other numbers too, so the value must be close"
    HINT = "the label has harmless senses, so only an obvious password"


def _words(listing: str) -> frozenset[str]:
    return frozenset(listing.split())


_NUMBER = r" ?(?:number|num|no|nr|#|id)"
_LOCKED = r"door|gate|alarm|safe|garage|lock|locker|building|entry|shed|voicemail"
# The labels of each sort, as regular expressions. They are matched as whole words, ignoring case.
_ENGLISH = {
    Sort.SEED: r"(?:(?:wallet|metamask|seed|mnemonic|recovery|backup|secret|12|24|twelve)[ -]){1,3}(?:phrase|words?)"
    r"|(?:wallet )?(?:seed|mnemonic)|wallet|metamask",
    Sort.PASSWORD: r"pas{1,3} ?(?:word|wrod|wrd|wd|phrase)s?|pwd?|p/w|(?:security|secret) (?:answer|question)"
    r"|(?:memorable|secret|security) word|mother'?s maiden name",
    Sort.DOCUMENT: r"passport|ssn|social(?: security| insurance)?|national (?:id|identity|insurance)|(?:id"
    r"|identity) card"
    r"|(?:driver'?s?|driving) licen[cs]e|residence permit|green card|medicare|medicaid|sort code|routing|bank account"
    r"|(?:credit|debit|bank) card|iban|bsb|acct|aadhaa?r|nino|utr|itin|ein|tfn|nric|(?-i:SIN|TIN|PAN|NI)"
    rf"|(?:account|acc|a/c|card|tax|tax file|taxpayer|vat|insurance|policy|licen[cs]e|identity|identification"
    rf"|nhs|ni|pan"
    rf"|health|insurance member|personal|(?<=my )id){_NUMBER}|tax reference|(?<=my )(?:card|id"
    rf"|licen[cs]e)(?! key)|checking|account|acc|amex|visa card|mastercard",
    Sort.KEY: r"(?:api|access|secret|private|licen[cs]e|encryption|ssh|auth|product|recovery|signing|setup|activation"
    r"|master|wpa2?|wi-?fi|bearer|session|refresh|bot)[ _-]?(?:key|token)s?|(?:client|app|webhook|shared|jwt"
    r"|totp)[ _-]?secret",
    Sort.CODE: r"m?pin(?: ?code)?s?|puk|cv[vc]2?|otp|pass ?codes?|key ?(?:pad|code|safe)|lock ?box|padlock"
    rf"|(?:{_LOCKED}|security|verification|recovery|backup|2fa|mfa|one-time|unlock|access|sms|text|authenticator|login)"
    rf" (?:code|combination|combo)s?|(?:code|combination|combo) (?:to|for|of"
    rf"|on) (?:\w{{1,12}} ){{1,2}}(?:{_LOCKED})"
    r"|digits on the back",
    Sort.LOCK: r"door|gate|alarm|safe|garage|lock|voicemail|combination|combo|unlock|log-?in",
    Sort.HINT: r"pass|creds|credentials|secret|token|key|wi-?fi",
}
# These labels may be followed by an ending of up to two letters ("şifrem", "Passworts").
_OTHER_LANGUAGES = {
    Sort.PASSWORD: r"contraseña|contrasena|mot de passe|mdp|\w{0,12}(?:passwort|kennwort|wachtwoord|lösenord)|senha"
    r"|palavra-passe|hasło|haslo|heslo|şifre|sifre|parola d'ordine|parolam|passord|adgangskode|salasana|jelsz[óa]"
    r"|kata sandi|mật khẩu|nenosiri|парол|κωδικός|סיסמ|كلمة (?:المرور|السر)|رمز عبور|पासवर्ड",
    Sort.DOCUMENT: r"pasaporte|passeport|passaport[eo]|reisepass|paspoort|paszport|паспорт|снилс|dni|cpf|curp|pesel|bsn"
    r"|(?:pass|ausweis|steuer|konto|versicherungs|führerschein|person|rekening|fødsels)nummer|steuer-?id|codice fiscale"
    r"|sécurité sociale|seguridad social|número de cuenta|numéro de compte|numéro fiscal|kimlik",
    Sort.CODE: r"clave|geheimzahl|(?:tür|zugangs|alarm|sicherheits|toegangs|deur|digi)code|pinkod|portkod|пин(?:-?код)?"
    r"|код (?:от|доступа|домофона)|code (?:secret|confidentiel|d'accès|d'entrée|de (?:la porte|l'alarme|l'immeuble))"
    r"|c[óo]digo (?:secreto|d[eao]l? (?:la )?(?:acceso|acesso|seguridad|segurança|puerta|porta|portal|alarm[ae]))"
    r"|codice (?:segreto|di accesso|della porta|dell'allarme)|kod do (?:drzwi|domofonu|bramy)",
}
# These scripts put no space between words.
_UNSPACED = {
    Sort.PASSWORD: "密码|密碼|パスワード|비밀번호|비번|รหัสผ่าน",
    Sort.DOCUMENT: "身份证|身份證|护照|護照|银行卡号|パスポート番号|マイナンバー|口座番号"
    "|주민등록번호|여권 ?번호|계좌 ?번호",
    Sort.CODE: "暗証番号|验证码|驗證碼",
}
UNSPACED_LETTERS = "\u0e00-\u0e7f\u3040-\u30ff\u4e00-\u9fff\uac00-\ud7af"

_SPACED_LABELS = [
    *(f"(?P<{sort.name}_other>(?:{names})(?:[^\\W\\d]{{1,2}})?)" for sort, names in _OTHER_LANGUAGES.items()),
    *(f"(?P<{sort.name}>{names})" for sort, names in _ENGLISH.items()),
]
_LETTER = rf"[^\W_{UNSPACED_LETTERS}]"
# Matches any label. The group that matched is named after the sort, with a suffix if the label is not English.
LABEL = re.compile(
    rf"(?<!{_LETTER})(?<!\[)(?=\w)(?:{'|'.join(_SPACED_LABELS)})(?!{_LETTER}|[_-]\w)|"
    + "|".join(f"(?P<{sort.name}_unspaced>{names})" for sort, names in _UNSPACED.items()),
    re.IGNORECASE,
)
# Verbs of unlocking or logging in. They mark a secret that has no label: "I unlock my phone with 508812".
OPENS = re.compile(
    r"\b(?:unlocks?|disarms?|opens(?= with)|(?:log|sign)(?:s|ged|ed)? ?(?:in|on)(?:to)?|(?:to get|(?:gets"
    r"|lets) (?:me|you|us)) in(?:to)?)\b",
    re.IGNORECASE,
)

# The words and signs that link a label directly to its value: "is" in many languages, ":" and "=".
IS = _words(
    """: = - – — -> is are was r 's ist lautet es est c'est cest é è är er jest je adalah là hai это είναι هي है"""
)
# Weaker links. Except for "to", as in "I changed it to", they never introduce a value made of plain words.
LEADS_TO = _words("to as be it's its namely reads begins starts takes remains use type enter press punch try gave")
WITH = _words("with w using")
# These may stand between a label or a link and the value.
FILLERS = _words(
    "now still just always currently actually simply probably like number num no nr # id code phrase words"
)
# A label followed by one of these names the secret itself ("the password for the bank"). Before another word, it may
# only describe that word ("the password manager").
AFTER_A_SUBJECT = _words(
    """for to of on at in from i we you u they he she that which it the my our here there if has should will would
    must got set changed as btw and mine fürs für del della do da de du van voor"""
)
# With one of these, the sentence is about a property of the secret, or about some other number.
OTHER_TOPICS = _words(
    """manager managers gestor gestionnaire gerenciador storage policy policies hash hashes hashed hashing algorithm
    length limit minimum maximum format
    library version tool provider vendor model brand expiry expires expired expire valid renewed issued fee
    cost costs price balance order tracking invoice booking reference ref flight room port error page helpline
    hotline call ring extension postcode address username name stored kept saved encrypted rule rules requirement"""
)
# Words that nobody would give as a whole password, but that follow "my password is" all the time.
NOT_A_VALUE = (
    IS
    | LEADS_TO
    | FILLERS
    | AFTER_A_SUBJECT
    | OTHER_TOPICS
    | _words(
        """a an this these those your his her their some any all both each every not never too very so really quite
    pretty
    more less much only also already again what where when how why who with without by about under over up out off
    but or than because me them one same different long short weak strong safe secure insecure easy hard simple good
    bad fine ok okay great wrong right correct incorrect invalid old new blank empty null unique random private secret
    public optional mandatory necessary important sensitive case-sensitive due gone lost forgotten written stolen hidden
    known unknown sent shown taken broken reset somewhere nowhere something nothing enough rubbish terrible awful
    complex common better worse longer shorter stronger weaker safer dead none mine yours yes nope sorry thanks
    no nicht zu sehr ein eine falsch sicher abgelaufen muy la el un una demasiado segura débil incorrecta trop très pas
    le dans faible não muito fraca forte troppo non niet te nie za не слишком"""
    )
)
# A value made of plain words ends before one of these.
ENDS_A_VALUE = _words(
    "and but so if btw lol please pls now today for on anyway also i which because ok before after when"
)
# Names of algorithms, standards and products that could pass for a password.
TECHNICAL_NAME = re.compile(
    r"(?:argon|sha|md|aes|rsa|pbkdf|ed|ecdsa|[hre]s|oauth|fido|wpa|base|utf|tls|ipv|x|iso|rfc|auth|log|win"
    r"|windows|office|microsoft"
    r"|python|ec|s)-?\d{1,5}(?:id|i|d|j)?(?:-[a-z]{2,6}\d{0,3})?|1password|bitwarden|lastpass|keepass\w*"
    r"|[bs]crypt|\d{3}0s"
    r"|v?\d{1,4}(?:\.\d{1,2}){1,2}(?:[.-]?[a-z]\w*)?"
    r"|\d{1,4}-?(?:bit|char|character|digit|word|day|month|year|hour|min|minute|factor|fa|st|nd|rd|th|am|pm"
    r"|[kmg]b|[cm]m|ghz|k)s?",
    re.IGNORECASE,
)
# A number followed by one of these is a quantity and not a secret: "the key is 2048 bits".
UNITS = _words(
    """characters chars digits bits bytes words tokens times days weeks months years hours minutes seconds ms euros
    dollars pounds quid eur usd gbp kr mm cm kg metres meters feet percent % users people calls requests"""
)
