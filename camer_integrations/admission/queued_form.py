"""How a call of `remember_later` waits on disk: only what admission reads.

Secrets that a pattern finds and text in `<private>` tags are left out. No model is run, so what only the reader would
refuse, such as "off the record, …", waits as it is, and is deleted when the call is admitted.
"""

from collections.abc import Sequence
from dataclasses import replace

from camer_integrations.admission.call import Call, admitted_roles, read_roles, recent_context, without_answered_secrets
from camer_integrations.admission.segment import without_private
from camer_integrations.common.messages import Message
from camer_integrations.language.secrets import redact
from camer_integrations.settings import Settings

# How many characters are kept from the start and end of a long reply or output. The archive keeps fewer still.
_HEAD, _TAIL = 20_000, 8_000
# Extra characters that are searched for secrets and then dropped. A secret that was cut in half would be missed.
_MARGIN = 4_000
# Replaces a private block. The empty tags still keep the reply to that message out of the archive.
_EMPTY_PRIVATE = "<private></private>"


def queued_call(call: Call, settings: Settings) -> Call:
    context = recent_context(call)
    messages = [message for message in call.messages if message.is_spoken or message.role in read_roles(settings)]
    queued, spoken = [], list[Message]()
    for message in [*context, *messages]:
        queued.append(queued_form(message, spoken, settings))
        spoken += [message] if message.is_spoken else []
    return replace(call, context=queued[: len(context)], messages=queued[len(context) :])


def queued_form(message: Message, earlier: Sequence[Message], settings: Settings) -> Message:
    text = without_private(without_answered_secrets(message, earlier), _EMPTY_PRIVATE)
    if message.role in admitted_roles(settings) or len(text) <= _HEAD + _TAIL + 2 * _MARGIN:
        return replace(message, content=redact(text))
    head, tail = redact(text[: _HEAD + _MARGIN])[:-_MARGIN], redact(text[-_TAIL - _MARGIN :])[_MARGIN:]
    return replace(message, content=f"{head}\n{tail}")
