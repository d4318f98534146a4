import json
from datetime import UTC, datetime, timedelta

START = datetime(2025, 3, 5, 12, tzinfo=UTC)  # a Wednesday


def day(number):
    return START + timedelta(days=number)


def user(content, **fields):
    return {"role": "user", "content": content, **fields}


def assistant(content, **fields):
    return {"role": "assistant", "content": content, **fields}


def tell(camer, *messages, user_id="ana", **options):
    """Say each on a day of its own, and return all the decisions."""
    calls = [camer.remember(message, user_id=user_id, at=day(i), **options) for i, message in enumerate(messages)]
    return [decision for call in calls for decision in call.decisions]


def actions(decisions):
    return [decision.action for decision in decisions]


def stored(camer, user_id="ana"):
    return [memory.text for memory in camer.memories(user_id=user_id)]


def left_to_see(camer, user_id="ana"):
    """All that is stored, less what only waits to be restored or deleted."""
    shown = (record for record in camer.export(user_id=user_id) if "hidden_at" not in record)
    return repr([{name: value for name, value in record.items() if name != "withheld"} for record in shown])


def found(camer, query, user_id="ana", **options):
    return [hit.memory.text for hit in camer.search(query, user_id=user_id, **options).hits]


def chat(camer, *messages, user_id="ana", at=START, **options):
    """One conversation, a call for each message, as the adapters make them. Returns the last call's decisions."""
    context = []
    for second, message in enumerate(messages):
        said = user(message) if isinstance(message, str) else message
        when = at + timedelta(seconds=second)
        decisions = camer.remember([said], context=context, user_id=user_id, at=when, **options).decisions
        context = [*context, said]
    return decisions


def codes(decisions):
    return [decision.code for decision in decisions]


def item(sort="fact", link="new", to=(), words="", use=9):
    return {"is": sort, "use": use, "link": link, "to": list(to), "words": words}


def reply(*items):
    """An LLM's reply, with an item for each sentence in turn."""
    return json.dumps({"items": [{"s": f"S{number}", **fields} for number, fields in enumerate(items, 1)]})


A_FACT = reply(item())
