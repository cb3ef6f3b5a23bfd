from ..evaluation.conftest import put, shipped

__all__ = ["put", "shipped"]
