"""A model as one SQL expression."""

from .trees import to_sql

__all__ = ["to_sql"]
