"""What the LlamaIndex classes share: their options, and recall and admission as spans in LlamaIndex's tracing."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import AbstractContextManager
from datetime import UTC, datetime
from functools import partial
from typing import Annotated, Any

from llama_index.core.base.llms.types import ChatMessage
from llama_index.core.bridge.pydantic import BaseModel, ConfigDict, Field, ValidationError
from llama_index_instrumentation import get_dispatcher
from pydantic import SkipValidation

from camer_integrations import Camer, InputError, Remembered
from camer_integrations.adapter_core.blocks import Audience, Block
from camer_integrations.adapter_core.forgetting import FAILED, may_ask_to_forget, outcomes_of
from camer_integrations.adapter_core.layout import UNKNOWN, MessageLayout, lay_out
from camer_integrations.adapter_core.options import Observer, OnError, Scope, Shared, Tags, tolerating
from camer_integrations.adapter_core.recalling import AlreadyShown, Limits, recall_turn
from camer_integrations.adapter_core.results import observe, trace_summary
from camer_integrations.llama_index.messages import is_user
from camer_integrations.llama_index.tool_calls import is_inside_a_tool

_dispatcher = get_dispatcher(__name__)

Name = Annotated[str, Field(pattern=r"\S")]
Count = Annotated[int, Field(ge=0)]


class Options(BaseModel):
    """Options that are validated up front, since `on_error="ignore"` would turn a bad one into a warning each turn."""

    model_config = ConfigDict(arbitrary_types_allowed=True, extra="forbid", frozen=True, strict=True)

    camer: Camer = Field(exclude=True, repr=False)
    user_id: Name
    on_error: OnError = "raise"
    shared: SkipValidation[Shared] = ()
    where: SkipValidation[Tags] = None

    def __init__(self, **options: Any) -> None:
        try:
            super().__init__(**options)
        except ValidationError as error:
            faults = (
                f"{fault['loc'][0]}: {_plain_error_message(fault['type'], fault['msg'])}." for fault in error.errors()
            )
            raise InputError(" ".join(faults)) from None
        self._scope().checked()

    def _scope(self) -> Scope:
        return Scope(self.shared, self.where)

    def _tolerating(self, step: str) -> AbstractContextManager[None]:
        return tolerating(self.on_error, step, "camer_integrations.llama_index")


class TurnOptions(Options):
    """The options, and the steps of a turn, that `CamerMemory` and `CamerBlock` share."""

    k: Count | None = None
    max_tokens: Count | None = None
    profile: bool = True
    remember: bool = True
    background: bool = False
    session_id: Name | None = None
    metadata: SkipValidation[Tags] = None
    observer: Observer | None = Field(default=None, exclude=True)
    clock: Callable[[], datetime] | None = Field(default=None, exclude=True)

    def _scope(self) -> Scope:
        return Scope(self.shared, self.where, self.metadata)

    def _now(self) -> datetime:
        return self.clock() if self.clock else datetime.now(UTC)

    def _should_admit(self) -> bool:
        return self.remember and not is_inside_a_tool()

    def _audience(self) -> Audience:
        return Audience(self.camer, self.user_id, self._scope().resolved(), self._now())

    def _new_block(
        self,
        asked: dict[str, Any],
        context: list[dict[str, Any]],
        already_shown: AlreadyShown,
        admit_now: Callable[[], object],
    ) -> Block:
        """Recall for the user's message, `asked`. If it may ask to forget, `admit_now` is called first to obey it."""
        block, outcomes = Block(self._now().isoformat()), tuple[str, ...]()
        with self._tolerating("recall"):
            if self._should_admit() and may_ask_to_forget(self.camer, [asked], context):
                result = admit_now()
                outcomes = outcomes_of(result) if isinstance(result, Remembered) else (FAILED,)
            limits, in_span = Limits(self.k, self.max_tokens, self.profile), partial(self._in_span, camer_recall)
            block, _ = recall_turn(self._audience(), asked["content"], context, already_shown, limits, in_span)
        return block._replace(outcomes=outcomes)

    def _lay_out(self, messages: Sequence[ChatMessage], blocks: Sequence[Block | None]) -> list[MessageLayout]:
        texts_and_blocks = [
            (message.content or "", block or (UNKNOWN if is_user(message) else None))
            for message, block in zip(messages, blocks, strict=True)
        ]
        with self._tolerating("reading the recalled memories"):
            return lay_out(texts_and_blocks, self._audience())
        return lay_out(texts_and_blocks, None)

    def _remember(
        self, messages: list[dict[str, Any]], *, at_once: bool = False, **given: Any
    ) -> Remembered | Future[Remembered]:
        remember_call: Callable[..., Any] = (
            self.camer.remember_later if self.background and not at_once else self.camer.remember
        )
        given = {
            "session_id": self.session_id,
            "at": self._now(),
            "metadata": self._scope().resolved().metadata,
        } | given
        call = partial(remember_call, messages, user_id=self.user_id, **given)
        result: Remembered | Future[Remembered] = self._in_span(camer_remember, call)
        return result

    def _in_span(self, span: Callable[[str, Callable[[], object]], object], call: Callable[[], Any]) -> Any:
        """Run the call in a tracing span, and pass its result to the observer.

        Tracing handlers see a span's arguments and result, so the span gets only the user id and a closure, and returns
        a summary with no memory text.
        """
        results = []

        def step() -> object:
            results.append(call())
            return trace_summary(results[0])

        span(self.user_id, step)
        observe(self.observer, self.user_id, results[0])
        return results[0]


@_dispatcher.span
def camer_recall(user_id: str, step: Callable[[], object]) -> object:
    return step()


@_dispatcher.span
def camer_remember(user_id: str, step: Callable[[], object]) -> object:
    return step()


def _plain_error_message(kind: str, message: str) -> str:
    """Reword pydantic's more obscure validation messages."""
    plainer = {"string_pattern_mismatch": "Input should not be blank", "extra_forbidden": "There is no such option"}
    return plainer.get(kind, message)
