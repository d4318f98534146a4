"""Remove the notices, files and command output that coding agents insert into the user's turns."""

import re

_TAGS = (
    r"system-reminder|(?:local-)?command-[a-z]+|bash-[a-z]+|ide_[a-z_]+|[a-z-]{1,30}-hook|task-notification"
    r"|teammate-message|pasted_content|environment_context|user_instructions|turn_aborted"
)
_KNOWN_ELEMENT = re.compile(rf"<({_TAGS})[\s>].*?(?:</\1\b[^<>]*>|\Z)", re.DOTALL)
# Each release of an agent brings new tags, so a part that is just one element is dropped whatever its tag.
_ONE_ELEMENT = re.compile(r"<([\w-]+)[\s>].*</\1>", re.DOTALL)
_MEMORY_SHORTCUT = re.compile(r"</?user-memory-input>")  # these tags wrap what the person typed after "#"
_NOTICES = (
    "[Request interrupted by user",
    "Caveat: The messages below were generated",
    "This session is being continued from a previous conversation",
    "# AGENTS.md instructions",
    "Another language model started to solve this problem",
)
_AFTER_EDITOR_CONTEXT = re.compile(r"^## My request(?: for Codex)?:", re.MULTILINE)


def typed_text(parts: list[str]) -> str:
    """Return only what the person wrote, given the text parts of one turn."""
    return "\n".join(filter(None, map(_strip_injected, parts)))


def _strip_injected(part: str) -> str:
    text = _KNOWN_ELEMENT.sub("", _MEMORY_SHORTCUT.sub("", part)).strip()
    if text.startswith(_NOTICES) or _ONE_ELEMENT.fullmatch(text):
        return ""
    return _AFTER_EDITOR_CONTEXT.split(text)[-1].strip()
