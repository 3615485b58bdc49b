"""A model as one SQL expression, which gives what ``predict`` gives or makes the database err.

``dialects`` is the table of what differs between databases. ``columns`` reads and checks a column,
``terms``, ``functions`` and ``ranges`` compute a term, ``splits`` and ``trees`` write a tree, and
``export`` adds the trees up.
"""

from .dialects import DIALECTS
from .export import to_sql

__all__ = ["DIALECTS", "to_sql"]
