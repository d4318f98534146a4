import random
import string

import pytest

from camer_integrations.language.secrets import redact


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
        ("Use {} for that.", "9f8e7d6c5b4a39281706f5e4d3c2b1a0"),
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
