"""Camer: long-term memory for agents. The names listed here are its public API; modules are internal."""

from camer_integrations.engine.camer import Camer
from camer_integrations.errors import CamerError, InputError, MissingExtraError, ModelError, NotFoundError, StoreError
from camer_integrations.models.openai import OpenAIChat, OpenAIEmbeddings
from camer_integrations.policy import Policy
from camer_integrations.policy_fitting import fit_policy
from camer_integrations.protocols import LLM, Embedder, KeywordExtractor, Reranker
from camer_integrations.records import (
    Added,
    Decision,
    Factors,
    Hit,
    Memory,
    NearMiss,
    Profile,
    Recalled,
    Remembered,
    Usage,
)
from camer_integrations.retention.learned import LearnedDecay
from camer_integrations.settings import Settings
from camer_integrations.stores.contract import Batch, Changes, Revision, Row, Store, Strength

__all__ = [
    "LLM",
    "Added",
    "Batch",
    "Camer",
    "CamerError",
    "Changes",
    "Decision",
    "Embedder",
    "Factors",
    "Hit",
    "InputError",
    "KeywordExtractor",
    "LearnedDecay",
    "Memory",
    "MissingExtraError",
    "ModelError",
    "NearMiss",
    "NotFoundError",
    "OpenAIChat",
    "OpenAIEmbeddings",
    "Policy",
    "Profile",
    "Recalled",
    "Remembered",
    "Reranker",
    "Revision",
    "Row",
    "Settings",
    "Store",
    "StoreError",
    "Strength",
    "Usage",
    "fit_policy",
]
