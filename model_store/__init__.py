"""The model: text to features to counts to predictions."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from model_store.classifier import Classifier

__all__ = ["Classifier"]


def __getattr__(name: str) -> object:
    """Import numba only for those who use the model, so that the command line starts quickly."""
    if name != "Classifier":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from model_store.classifier import Classifier

    return Classifier
