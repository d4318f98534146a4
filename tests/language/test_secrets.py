import itertools
import random
import string

import pytest

from camer_integrations.language.secrets import MARK, redact, redact_reply


@pytest.mark.parametrize(
    ("frame", "secret"),
    [
        ("My password is {}.", "correct horse battery"),
        ("the wifi password for the cabin is {}", "pinecone"),
        ("I changed my password to {} today", "Tr0ub4dor"),
        ("My passwords are {} and Rufus2019", "Sunshine22!"),
        ("My gmail pass is {}", "Sunshine22!"),
        ("my creds are priya / {}", "swordfish"),
        ("my netflix login is dana@x.invalid {}", "Sunshine22"),
        ("user admin pass {}", "Tr0ub4dor3"),
        ("My AWS secret is {}", "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY"),
        ("The token is {} and I use it for our CI", "8f3a9c2e71bd"),
        ("our wifi is Guest and the key is {}", "bluemoon4471"),
        ("My card is {}", "4111\u00a01111\u00a01111\u00a01111"),
        ("My API\u00a0key is {}", "abcdwxyz"),
        ("my api key is {} so keep it safe", "abc123"),
        ("my api key is {} so keep it safe", "qwertyuiopasdf"),
        ("I set my access token to {} on the server", "dev_build"),
        ("my api key is broken so the password is {}", "banana"),
        ("I use {} for my wifi password", "fluffy"),
        ("I use {} for my api key", "k9x2m4"),
        ("pw: {}", "hunter2"),
        ("{} is my email password", "Zebra!77"),
        ("My PIN's {}", "4921"),
        ("log in with password {} please", "s3cret!"),
        ("Mein Passwort lautet {}", "Apfelbaum"),
        ("我的密码是{}。", "abc123"),
        ("Use {} for that.", "sk-FAKE1234abcd5678efgh"),
        ("Use {} for that.", "AKIAFAKEFAKEFAKE1234"),
        ("Use {} for that.", "9f8E7d6x5b4Qa392z81706Tf5e4d3c2b"),
        ("export STRIPE_SECRET={}", "plainletters"),
        ("mysql://root:{}@db.invalid/app", "p@ss:word"),
        ("Authorization: Bearer {}", "abc123def456ghi789"),
        ("Pay with {} please.", "4111 1111 1111 1111"),
        ("Pay with {} please.", "378282246310005"),
        ("-----BEGIN RSA PRIVATE KEY-----\n{}\n-----END RSA PRIVATE KEY-----", "notreallyakey"),
    ],
)
def test_a_secret_is_removed_whole(frame, secret):
    cleaned = redact(frame.format(secret))
    assert "[secret]" in cleaned
    assert not any(secret[i : i + 4] in cleaned.replace("[secret]", "") for i in (0, len(secret) - 4))


@pytest.mark.parametrize(
    "text",
    [
        "My password manager is Bitwarden.",
        "I always forget my password.",
        "The key to good bread is patience.",
        "My order is ZK-48213 and my phone is +47 912 34 567.",
        "My project is 123e4567-e89b-12d3-a456-426614174000.",
        "My site is https://example.invalid/my-long-page-about-bees-and-honey.",
        "I forgot my password and my son is allergic to peanuts",
        "My teaching credentials are in maths and physics.",
        "I keep my credentials in 1Password.",
        "Our last good release is commit 4f2a9c1d8e7b6a5f4e3d2c1b0a9f8e7d6c5b4a39",
        "Our project key is PROJ-1234.",
        "I run a bakery. Is my wifi password long enough?",
        "My API key is not in the repository.",
        "We rotate the access token to limit the damage of a leak.",
        "The quota for our API key went up on 10 March.",
        "My rolling pin is made of marble.",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert redact(text) == text


def test_an_issued_key_is_removed_amid_talk_about_it():
    frames = ["my api key is {} please remember it", "set the auth token to {} for all calls", "use {} for my api key"]
    alphabets = [string.ascii_letters + string.digits, string.hexdigits, string.ascii_lowercase, string.digits]
    chance = random.Random(0)
    for _ in range(500):
        key = "".join(chance.choices(chance.choice(alphabets), k=chance.randint(12, 40)))
        assert key not in redact(chance.choice(frames).format(key))


def generated(layout, chance):
    """`#` is a digit, `A` and `a` are letters, `x` is any of these, `h` is hexadecimal and `w` is a word."""
    pools = {
        "#": string.digits,
        "A": string.ascii_uppercase,
        "a": string.ascii_lowercase,
        "x": string.ascii_letters + string.digits,
        "h": "0123456789abcdef",
        "w": ["otter", "maple", "lunar", "fabric", "oyster", "violet", "dune", "echo", "walnut", "canyon"],
    }
    return "".join(chance.choice(pools.get(sign, sign)) for sign in layout)


LABELS_AND_LAYOUTS = [
    ("password|wifi password|passphrase|pw", "w##|Aw!##|w-w-##|x#xxxxxxA#|w#w$"),
    ("PIN|garage keypad|door code|passcode|locker combination|CVV", "####|######|##-##-##|# # # #"),
    ("API key|access token|client secret", f"a#{'x' * 18}|a#{'h' * 38}"),
    ("recovery key|licence key", "A#AA-AA#A-##AA-A#A#|######-######-######"),
    (
        "passport number|national ID|tax number|insurance number|driving licence|bank account number|NHS number",
        "#########|AA#######|### ### ####|AA ## ## ## C|###.###.###-##|AAAAA######AA#AA",
    ),
    ("seed phrase|wallet recovery phrase", " ".join("w" * 12) + "|" + ", ".join("w" * 24)),
]
WORDINGS = [
    "My {label} is {value}.",
    "{label}: {value}",
    "{label} {value}",
    "I live in Ludlow and our {label} is {value}, but I prefer tea.",
    "The {label} for the old place is now {value} if you need it",
    "My {label}, in case you need it, is {value}.",
    "The {label} that they gave me last week was {value}.",
    "I have a new {label}. It's {value}.",
    "I changed the {label} to {value} today",
]
TALK = [
    "I forgot my {label} again.",
    "My {label} expires in 2031.",
    "The {label} is stored in 1Password.",
    "Our {label} policy is 120 pages long.",
    "The {label} check uses argon2id.",
    "My {label} is too old.",
    "The {label} is valid for 365 days.",
    "I lost my {label} and my phone is 07700900123.",
    "The {label} was changed on 12/03/2024.",
    "Our {label} library is version 4.12.1.",
    "The order number for my {label} is 48213377.",
    "Is the {label} required for Windows11?",
]


@pytest.mark.parametrize(("labels", "layouts"), LABELS_AND_LAYOUTS)
@pytest.mark.parametrize("wording", WORDINGS)
def test_only_the_value_goes(labels, layouts, wording):
    chance = random.Random(wording)
    for label, layout, _ in itertools.product(labels.split("|"), layouts.split("|"), range(3)):
        cleaned = wording.format(label=label, value=MARK)
        assert redact(wording.format(label=label, value=generated(layout, chance))) == cleaned
        assert redact(cleaned) == cleaned


@pytest.mark.parametrize("talk", TALK)
def test_talk_about_a_secret_stays(talk):
    for label in "|".join(labels for labels, _ in LABELS_AND_LAYOUTS).split("|"):
        assert redact(talk.format(label=label)) == talk.format(label=label)


@pytest.mark.parametrize(
    ("wording", "layout"),
    [
        ("mysql -u root -p{} shop", "A#xxxxxx"),
        ("sshpass -p {} ssh deploy@host", "w##"),
        ("curl -s -u dana:{} https://api.invalid", "w##"),
        ("redis-cli -h cache -a {} ping", "w"),
        ("tool --db-password {} --verbose", "w##"),
        ("tool --password {}", "Swordfish"),
        ("deploy --token {} --dry-run", "abcDEFghi"),
        ("PGPASSWORD={} psql", "w"),
        ("Pay {} by Friday.", "de## #### #### #### #### ##"),
        ("Pay {} by Friday.", "GB##AAAA##############"),
        ("La contraseña del wifi es {}.", "w##"),
        ("Mijn pincode is {}.", "####"),
        ("Le code de la porte est {}.", "####"),
        ("Код от домофона {}", "####"),
        ("Meine Steuer-ID ist {}.", "## ### ### ###"),
        ("暗証番号は{}です。", "####"),
        ("I unlock my phone with {}.", "######"),
    ],
)
def test_commands_addresses_and_other_languages(wording, layout):
    chance = random.Random(wording)
    for _ in range(20):
        assert redact(wording.format(generated(layout, chance))) == wording.format(MARK)


def test_a_webhook_goes():
    chance = random.Random(0)
    for start in ("hooks.chat.invalid/services/T01/B02/", "chat.invalid/api/webhooks/81234/"):
        address = f"https://{start}{generated('#A' + 'x' * 20, chance)}"
        assert redact(f"Alerts go to {address}.") == f"Alerts go to {MARK}."


@pytest.mark.parametrize(
    ("wording", "layout"),
    [
        ("We pinned the parser to {}", "h" * 40),
        ("The image is {}", "h" * 64),
        ("We set max_tokens={}", "######"),
        ("We set password_length={}", "###"),
        ("My order number is {}.", "4### #### #### ####"),
        ("Tracking number {}", "1Z###AA###########"),
        ("Call me on {}.", "+44 #### ######"),
        ("The tenant is {}.", "hhhhhhhh-hhhh-hhhh-hhhh-hhhhhhhhhhhh"),
        ("Pin numpy to {}.", "#.##.#"),
        ("ssh -p {} host", "####"),
        ("mysql -P{} -p shop", "####"),
        ("We board at gate {}.", "A##"),
        ("api_key=os.environ['{}']", "AAAAAA"),
    ],
)
def test_other_numbers_stay(wording, layout):
    chance = random.Random(wording)
    for _ in range(50):
        text = wording.format(generated(layout, chance))
        assert redact(text) == text


@pytest.mark.parametrize(
    ("question", "reply", "cleaned"),
    [
        ("What is your password?", "blue pony", MARK),
        ("What is your passport number?", "It is PA4410927 and I fly in May.", f"It is {MARK} and I fly in May."),
        ("Do you have a passport?", "Yes, since 2019.", "Yes, since 2019."),
        ("Which password manager do you use?", "Bitwarden", "Bitwarden"),
        ("Which year?", "1984", "1984"),
    ],
)
def test_a_reply_is_read_with_its_question(question, reply, cleaned):
    assert redact_reply([question], reply) == cleaned


@pytest.mark.parametrize(
    "piece",
    ["a", "1", "1 ", "A1-", " ", "pin ", "pw:", "key=", "mysql ", "a.io/hook", "eyJ-", "de11 ", "密码", "'", "!"],
)
def test_hostile_long_input_finishes(piece):
    text = piece * (50_000 // len(piece))
    assert redact(f"password {text}")
    assert redact_reply([text, "Your password?"], text)


def test_as_brings_in_a_value_but_not_plain_words():
    assert redact("The letter gives the password as Tiber@1977.") == f"The letter gives the password as {MARK}."
    for text in ("I changed the password as usual.", "Store the password as a hash.", "Encode the token as base64."):
        assert redact(text) == text
