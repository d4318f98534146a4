"""One call of `remember` or `assess`, from top to bottom. The steps themselves are in `admission/`."""

from functools import partial

from camer_integrations.admission import pipeline
from camer_integrations.admission.call import Call
from camer_integrations.admission.llm import review
from camer_integrations.admission.pipeline import Admission
from camer_integrations.admission.score import CamerScoring, Scoring
from camer_integrations.admission.second_look import SecondLook
from camer_integrations.engine.migration import label_old_memories
from camer_integrations.engine.runtime import Runtime
from camer_integrations.models.loading import Models
from camer_integrations.paper import rating
from camer_integrations.paper.scoring import PaperScoring
from camer_integrations.records import Remembered
from camer_integrations.retention.capacity import evict
from camer_integrations.settings import Settings
from camer_integrations.state.expiry import expire
from camer_integrations.state.index import Index
from camer_integrations.state.pending import PendingChanges
from camer_integrations.stores.contract import Batch, Seen

# By `Settings.admission`: how a sentence is scored, and what the LLM is asked.
_PRESETS: dict[str, tuple[Scoring, review.PrepareCall]] = {
    "camer": (CamerScoring(), review.prepare),
    "paper": (PaperScoring(), rating.prepare),
}


def remember(runtime: Runtime, call: Call, user_id: str, epoch: str | None, inbox_key: str | None = None) -> Remembered:
    """Admit the call's messages.

    Args:
        epoch: The user's epoch, from `Runtime.ensure_user`. With None nothing is stored, which is what `assess` does.
        inbox_key: For a call of `remember_later`, its key in the inbox. The same commit removes it from there.
    """
    stores_result = epoch is not None
    models, settings = runtime.models(for_writing=stores_result), runtime.settings
    scoring, prepare_llm_call = _PRESETS[settings.admission]
    if stores_result:
        label_old_memories(runtime, user_id)

    # 1. Find out which messages are new. Split those into sentences, and have the reader label each.
    admission = pipeline.read(_begin(runtime, call, user_id), models, settings)

    # 2. Ask the LLM, if there is one. Its prompt is made while the index is locked, and sent once it is free.
    if models.llm:
        with runtime.dry_run(user_id) as memories:
            call_llm = prepare_llm_call(admission, memories, models)
        admission = call_llm()

    # 3. Sort the sentences into candidates, requests to forget and refusals, and embed all that may be stored.
    admission = pipeline.sort(admission, scoring, models, settings)
    if stores_result:
        admission = pipeline.with_keywords(admission, models, settings)
        if settings.archive:
            admission = pipeline.with_archive(admission, models, settings)

    # 4. Compare them with the memories, and plan the changes. The large models may not run while the index is
    # locked, so a plan notes its questions for them. If there are any, they are answered, and the plan is made again.
    second_look = SecondLook()
    make_plan = partial(_plan_changes, admission, second_look, scoring, models, settings, epoch, inbox_key)
    plan = runtime.indexes.plan(user_id, make_plan)
    if second_look.has_questions:  # which memories does an unsure sentence change, repeat or name?
        pipeline.answer_questions(second_look, models)
        plan = runtime.indexes.plan(user_id, make_plan)
    if second_look.has_questions:  # of those that are now to be forgotten, which clauses stay?
        pipeline.answer_questions(second_look, models)
        plan = runtime.indexes.plan(user_id, make_plan)

    # 5. Commit the plan. If another worker has changed the user meanwhile, it is made again under the write lock.
    return runtime.indexes.commit(user_id, plan, make_plan) if stores_result else plan.result


def remember_from_inbox(runtime: Runtime, call: Call, user_id: str, key: str) -> Remembered:
    """Admit a call of `remember_later`, unless another worker has admitted or erased it meanwhile."""
    epoch = runtime.ensure_user(user_id) if key in runtime.store.inbox(user_id) else None
    # The inbox is checked before `ensure_user`, so as not to recreate an erased user, and again after it, in case an
    # `erase` came in between.
    if epoch is None or key not in runtime.store.inbox(user_id):
        admission = _begin(runtime, call, user_id)
        decisions = pipeline.all_refused(admission, "seen" if admission.seen else "erased")
        return Remembered(decisions=decisions, evicted=[], usage=admission.usage)
    return remember(runtime, call, user_id, epoch, key)


def _begin(runtime: Runtime, call: Call, user_id: str) -> Admission:
    with runtime.indexes.reading(user_id) as index:
        return pipeline.begin(call, index, partial(runtime.store.seen, user_id), runtime.settings)


def _plan_changes(
    admission: Admission,
    second_look: SecondLook,
    scoring: Scoring,
    models: Models,
    settings: Settings,
    epoch: str | None,
    inbox_key: str | None,
    index: Index,
    seen: Seen,
) -> tuple[Batch | None, Remembered]:
    """What to write, and what to tell the caller. It writes nothing, so it is safe to run again."""
    pending = PendingChanges(index, settings)
    if epoch and epoch != index.epoch:
        decisions = pipeline.all_refused(admission, "erased")
    else:
        expire(pending)
        decisions = pipeline.apply(admission, pending, seen, second_look, scoring, models)
        pending.handled += [inbox_key] if inbox_key else []
    result = Remembered(decisions=decisions, evicted=evict(pending), usage=admission.usage)
    return pending.batch() if pending.has_changes else None, result
