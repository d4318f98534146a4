"""The one LLM call of a `remember`. Without it, or wherever it fails, the local decision stands."""

from collections.abc import Callable

from camer_integrations.admission.llm import rating, review
from camer_integrations.admission.pipeline import Admission
from camer_integrations.models.stack import Models
from camer_integrations.state.pending import PendingChanges

Consultation = Callable[[Admission, PendingChanges, Models], Callable[[], Admission]]
"""Reads the memories that it needs while the index is held, and returns the call, to be made once it is free."""

CONSULTATIONS: dict[str, Consultation] = {"camer": review.prepare, "paper": rating.prepare}
