"""Nodes and a schema -> text, tables and exports."""

from .dot import to_dot
from .fields import Report
from .frames import node_frame, share_frame
from .numbers import format_number
from .outline import outline_html
from .rules import rule_frame
from .sql import DIALECTS, to_sql
from .summary import TreeSummary, summarise
from .table import node_table, node_table_preview

__all__ = [
    "DIALECTS",
    "Report",
    "TreeSummary",
    "format_number",
    "node_frame",
    "node_table",
    "node_table_preview",
    "outline_html",
    "rule_frame",
    "share_frame",
    "summarise",
    "to_dot",
    "to_sql",
]
