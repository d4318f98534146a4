"""For an application's tests: models that need no download and no key, and the suite that a store must pass."""

from typing import TYPE_CHECKING, Any

from camer_integrations.testing.models import FakeEmbedder, ScriptedLLM

if TYPE_CHECKING:
    from camer_integrations.testing.store_suite import StoreSuite

__all__ = ["FakeEmbedder", "ScriptedLLM", "StoreSuite"]


def __getattr__(name: str) -> Any:
    """The suite is imported on demand, because the models need no pytest."""
    if name != "StoreSuite":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    import pytest

    pytest.register_assert_rewrite(f"{__name__}.store_suite")
    from camer_integrations.testing.store_suite import StoreSuite

    return StoreSuite
