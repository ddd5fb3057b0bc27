from tests.model_store.evaluation.conftest import trained

__all__ = ["trained"]
