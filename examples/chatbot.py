"""A LangChain chatbot that remembers with Camer, and counts the tokens that this saves.

With --base-url, OPENAI_BASE_URL or OPENAI_API_KEY it chats live. Otherwise it replays a recorded conversation.
"""

import argparse
import os
import sys
import tomllib
import unicodedata
from datetime import datetime
from pathlib import Path

import openai
from langchain.agents import create_agent
from langchain.agents.middleware import wrap_model_call
from langchain_core.language_models import FakeListChatModel
from langchain_core.messages import SystemMessage
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from token_account import TokenAccount

from camer_integrations import Camer, CamerError, OpenAIChat, Recalled
from camer_integrations.langchain import CamerMiddleware

RECORDING = Path(__file__).with_name("chatbot_recording.toml")
SYSTEM = SystemMessage("You are a helpful assistant. A <memory> block holds what the user told you earlier.")


class Chatbot:
    def __init__(self, model, camer, options, clock):
        self.account = TokenAccount(camer.settings.count_tokens)
        self.camer, self.user, self.clock, self.show_prompt = camer, options.user, clock, options.show_prompt
        self.results, self.prompt = [], []
        self.config = {"configurable": {"thread_id": f"chat of {clock().isoformat()}"}}

        @wrap_model_call
        def note_prompt(request, handler):
            self.prompt = [SYSTEM, *request.messages]
            return handler(request)

        memory = CamerMiddleware(
            camer,
            options.user,
            keep_turns=options.keep_turns,
            observer=lambda user_id, result: self.results.append(result),
            clock=clock,
        )
        self.agent = create_agent(
            model, system_prompt=SYSTEM, middleware=[memory, note_prompt], checkpointer=InMemorySaver()
        )

    def turn(self, text):
        """Send one message, and print the reply, what Camer recalled and kept, and the token counts."""
        self.results.clear()
        *history, reply = self.agent.invoke({"messages": [("user", text)]}, self.config)["messages"]
        if self.show_prompt:
            for message in self.prompt:
                show("  sent", f"[{message.type}] {message.text}")
        show("bot>", reply.text)
        for result in self.results:
            if isinstance(result, Recalled):
                show_recalled(result)
            else:
                show_decisions(result, lambda ids: self.camer.get(ids, user_id=self.user))
                self.account.add_admission(result)
        show("  tokens", self.account.add_turn(self.prompt, [SYSTEM, *history], reply, self.clock()))
        print()

    def show_profile(self):
        if memories := self.camer.profile(user_id=self.user, at=self.clock()).memories:
            for memory in memories:
                show("  profile", memory.text)
            print()


def printable(text):
    """Escape control characters and indent later lines, so that no text can control the terminal or fake output."""
    plain = "".join(ascii(c)[1:-1] if unicodedata.category(c) == "Cc" and c != "\n" else c for c in text)
    return plain.replace("\n", "\n" + " " * 5)


def show(label, text):
    print(label.ljust(11) if label.startswith(" ") else label, printable(text))


def show_recalled(found):
    others = [hit.memory for hit in found.hits if all(hit.memory.id != memory.id for memory in found.standing)]
    if not others:
        show("  recalled", "nothing")
    for label, memories in (("  recalled", others), ("  standing", found.standing)):
        for memory in memories:
            question = f"({memory.context}) " if memory.context else ""
            show(label, f"{memory.said_at:%d %b}: {question}{memory.text}{' (outdated)' if memory.outdated_by else ''}")


def show_decisions(remembered, get):
    """Print what admission kept, outdated and forgot. `get` looks memories up by their ids."""
    changes = [decision for decision in remembered.decisions if decision.action != "rejected"]
    for decision in changes:
        if decision.action == "forgot":
            show("  forgot", decision.text)
        else:
            show("  kept", f"{decision.text} ({decision.action}, {decision.kind}, {decision.score:.2f})")
        for old in get(decision.related_ids if decision.code == "change" else []):
            show("  outdated", old.text)
    # A turn that asks to forget is admitted before the reply, and the admission after it reports only "seen".
    if not changes and all(decision.code != "seen" for decision in remembered.decisions):
        show("  kept", "nothing")


def lines_typed(prompt):
    """Yield each non-empty line that the user types, until /quit, Ctrl-D or the end of the input."""
    while sys.stdin is not None:
        try:
            line = input(prompt).strip()
        except EOFError:
            print()
            return
        if not sys.stdin.isatty():
            print(printable(line))
        if line == "/quit":
            return
        if line:
            yield line


def replay(options):
    turns = tomllib.loads(RECORDING.read_text(encoding="utf-8"))["turn"]
    print("Replaying a made-up conversation. The replies are recorded; Camer's work is real, and nothing is saved.")
    print("To chat live, set OPENAI_API_KEY or give --base-url.\n")
    now = turns[0]["at"]
    with Camer(":memory:") as camer:
        bot = Chatbot(FakeListChatModel(responses=[turn["bot"] for turn in turns]), camer, options, lambda: now)
        for turn in turns:
            is_new_day, now = turn is turns[0] or turn["at"].date() != now.date(), turn["at"]
            if is_new_day:
                print(f"--- {now:%A %d %B %Y} ---\n")
                bot.show_profile()
            show("you>", turn["you"])
            bot.turn(turn["you"])
        print(bot.account.totals())
        print(f"\nAsk the {len(camer.memories(user_id=options.user))} memories a question, such as: Where do I work?")
        for question in lines_typed("ask> "):
            show_recalled(camer.search(question, user_id=options.user, k=None, at=now))


def chat(options):
    # OPENAI_API_KEY goes only to the server that the environment names.
    key = "unused" if options.base_url else os.environ.get("OPENAI_API_KEY") or "unused"
    server = {"base_url": options.base_url or os.environ.get("OPENAI_BASE_URL") or None, "api_key": key}
    model = ChatOpenAI(model=options.model, timeout=120, max_retries=1, **server)
    llm_options = {"temperature": 0} if server["base_url"] else {}  # or small local models break the reply format
    scorer = None if options.local_scorer else OpenAIChat(options.model, options=llm_options, **server)
    with Camer(options.store, llm=scorer) as camer:
        bot = Chatbot(model, camer, options, lambda: datetime.now().astimezone())
        print(f"Chatting live, with {len(camer.memories(user_id=options.user))} memories. End with /quit or Ctrl-D.\n")
        bot.show_profile()
        try:
            for text in lines_typed("you> "):
                try:
                    bot.turn(text)
                except openai.OpenAIError as error:
                    show("error:", f"{error} Your message is remembered once a later turn succeeds.")
        finally:
            print(bot.account.totals())


def turns_or_all(text):
    return None if text == "all" else int(text)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--base-url", help="an OpenAI-compatible server that needs no key")
    parser.add_argument("--model", default="gpt-4o-mini", help="the chat model (default: %(default)s)")
    parser.add_argument("--store", default="chatbot.db", help="where a live chat is remembered (default: %(default)s)")
    parser.add_argument("--user", default="me", help="whose memory to use (default: %(default)s)")
    parser.add_argument("--keep-turns", type=turns_or_all, default=2, help="earlier turns to send, or all (default: 2)")
    parser.add_argument("--local-scorer", action="store_true", help="admit memories without an LLM call")
    parser.add_argument("--show-prompt", action="store_true", help="print what the model is sent")
    parser.add_argument("--replay", action="store_true", help="replay the recording even if a key is set")
    options = parser.parse_args()
    is_live = options.base_url or os.environ.get("OPENAI_BASE_URL") or os.environ.get("OPENAI_API_KEY")
    sys.stdout.reconfigure(errors="backslashreplace")
    if sys.stdin is not None:
        sys.stdin.reconfigure(errors="replace")
    try:
        (chat if is_live and not options.replay else replay)(options)
    except CamerError as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
