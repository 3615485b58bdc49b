"""Turn a document of format version 1, which release 0.1.0 wrote, into today's.

The document is not trusted, and is checked afterwards like any other. What version 1 did not keep,
such as the node weights of boosting and BART, stays absent.
"""

from typing import Any

from .section import Section


def upgrade(document: Any) -> Any:
    saved = Section(document)
    document["response"] = {"kind": _response_kind(saved["schema"])}
    if saved.choice("kind", "tree", "forest", "boost", "bart") == "tree":
        _upgrade_tree_options(saved["options"].entries)
    elif document["kind"] == "boost":
        loss = saved["boosted"]["loss"].entries
        loss["parameter"] = loss.pop("alpha", None)
    return document


def _response_kind(schema: Section) -> str:
    """Version 1 had two kinds of response, which the column's type told apart."""
    match schema.value("response", list):
        case [str()] | [[_, "number", _]]:
            return "numbers"
    return "classes"


def _upgrade_tree_options(options: dict[str, Any]) -> None:
    """A tree that was taken from a forest was marked by its `na_action`."""
    from_forest = options.get("na_action") == "forest"
    options["stops_rows"] = not from_forest
    if from_forest:
        options["na_action"] = "keep"
