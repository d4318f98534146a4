"""The models of one `Camer`, loaded when first needed."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

from camer_integrations.errors import InputError
from camer_integrations.models import keywords as keyword_extractors
from camer_integrations.models import shipped
from camer_integrations.models.calibration import Calibration, load_calibration
from camer_integrations.models.comparer import Comparer
from camer_integrations.models.cross_encoder import CrossEncoder, load_cross_encoder
from camer_integrations.models.embedders import PAPER_MODEL, Embedder, load_embedder
from camer_integrations.models.keywords import Keywords
from camer_integrations.models.llms import LLM, load_llm
from camer_integrations.models.needs import Needs
from camer_integrations.models.reader import MEMBERS, Reader
from camer_integrations.models.rerankers import Reranker, load_reranker
from camer_integrations.models.thresholds import Thresholds, load_thresholds
from camer_integrations.settings import Settings


@dataclass(frozen=True, slots=True)
class Models:
    embedder: Embedder
    calibration: Calibration
    reader: Reader
    comparer: Comparer
    thresholds: Thresholds
    cross_encoder: Callable[[], CrossEncoder | None]
    """Loads the cross-encoder. Called only for a pair that the comparer doubts, so a short run may never load it."""
    needs: Needs
    keywords: Keywords
    llm: LLM | None
    reranker: Reranker | None


@cache
def _preset_embedder(stack: str) -> Embedder:
    """One copy serves every `Camer` in the process."""
    return load_embedder(PAPER_MODEL if stack == "paper" else None)


class ModelLoader:
    """Checks the models that the caller chose at once, and loads the rest on first use.

    The preset's embedder is among the rest, because listing or exporting memories does not need it.
    """

    def __init__(self, settings: Settings, llm: object, embedder: object, keywords: object, reranker: object) -> None:
        if not isinstance(settings, Settings):
            raise InputError(f"settings must be a Settings, not {type(settings).__name__}.")
        self._preset = settings.stack
        self._keywords = {"light": "tf-idf", "paper": "keybert"}[settings.stack] if keywords is None else keywords
        keyword_extractors.check_choice(self._keywords)
        self._llm = load_llm(llm, settings.llm_timeout)
        self._reranker = load_reranker(reranker)
        self.chosen_embedder = None if embedder is None else load_embedder(embedder)
        # Whoever brings an embedder may have done so to avoid downloads.
        self._has_cross_encoder = settings.cross_encoder == "on" or (
            settings.cross_encoder == "auto" and embedder is None
        )
        self._models: Models | None = None
        self._lock = threading.Lock()

    def load(self) -> Models:
        with self._lock:
            if self._models is None:
                embedder = self.chosen_embedder or _preset_embedder(self._preset)
                calibration = load_calibration(embedder)
                self._models = Models(
                    embedder,
                    calibration,
                    Reader([shipped.arrays(f"reader-{n}") for n in range(MEMBERS)], embedder, calibration),
                    Comparer(shipped.arrays("comparer"), calibration),
                    load_thresholds(),
                    load_cross_encoder if self._has_cross_encoder else lambda: None,
                    Needs(shipped.arrays("needs"), calibration),
                    Keywords(self._keywords, embedder),
                    self._llm,
                    self._reranker,
                )
            return self._models
