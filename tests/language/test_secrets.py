import pytest

from camer_integrations.language.secrets import redact


@pytest.mark.parametrize(
    ("frame", "secret"),
    [
        ("My password is {}.", "correct horse battery"),
        ("the wifi password for the cabin is {}", "pinecone"),
        ("I changed my password to {} today", "Tr0ub4dor"),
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
        "My rolling pin is made of marble.",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert redact(text) == text
