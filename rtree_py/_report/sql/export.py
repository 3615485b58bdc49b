"""A model's trees, added up and passed through its link."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from numbers import Integral, Real
from typing import Any

import numpy as np

from ..._core.nodes.store import TIE
from ..._core.nodes.tree_sum import TreeSum
from ..._frame import Column, Constant, Schema, Term
from ..._frame.columns.vectors import level_name
from ..._frame.expressions.expression import nodes
from .columns import ColumnReader
from .dialects import Dialect, Untranslatable
from .splits import Splits, splits_on
from .terms import Translator
from .trees import case

LONGEST_SUM = 32  # A chain of additions is as deep as it is long, and 1,000 is too deep.
CLASS_SLOTS = 1024

#: From the trees' {score}, as `predict` computes it. {offset} is 0 if the model has none.
LINKS = {
    "identity": "{score}{plus_offset}",
    "rate": "{score} * EXP({least}({offset}, 600))",
    "log": "EXP({least}({score}{plus_offset}, 700))",
    "logit": "(1 / (1 + EXP({least}({greatest}(-1 * ({score}{plus_offset}), -700), 700))))",
}


def to_sql(
    model: TreeSum, schema: Schema, dialect: Dialect, target: Any, other_columns: Iterable[str]
) -> str:
    """`other_columns` are names that the table may have beside those in the formula."""
    if model.link not in (*LINKS, "softmax"):
        raise ValueError(
            f"This model cannot be written in SQL, which lacks its {model.link} link; "
            "a random forest or boosted trees can."
        )
    classes = schema.response.classes
    if target is not None and classes is None and model.link == "logit":
        classes = (0, 1)
    position = None if target is None else schema.response.class_position(target, classes)
    writer = _Writer(model, schema, dialect)
    if classes is None:
        body = writer.linked(0)
    elif position is None:
        body = writer.label(classes)
    else:
        body = writer.probability(position)
    text = writer.sql.columns.checked(writer.where_offset_is_known(body))
    _check_names(dialect, writer.sql.columns.names, [*_column_names(schema), *other_columns])
    writer.check_size(len(text.encode()))
    return text


class _Writer:
    def __init__(self, model: TreeSum, schema: Schema, dialect: Dialect) -> None:
        self.model, self.dialect = model, dialect
        self.double = cache(dialect.double)
        self.n_splits = (len(model.trees.nodes) - len(model.trees)) // 2
        self.n_scores = model.n_scores
        self._check_splits(self.n_splits)

        used = [at for at in np.unique(model.trees.nodes["term"]).tolist() if at >= 0]
        self.terms = {at: schema.terms[at] for at in used}
        levels = _levels_by_column([*self.terms.values(), *schema.offsets])
        self.sql = Translator(ColumnReader(dialect, levels))
        self.splits: dict[int, Splits] = {}
        for at, term in self.terms.items():
            with _translating(term):
                self.splits[at] = splits_on(model.trees, model.stops, self.sql, term, at)
        if len(model.trees) == 1:  # An ensemble's size is checked from tree to tree.
            counts = np.bincount(model.trees.nodes["term"] + 1)[1:]
            self.check_size(sum(counts[at] * each.width for at, each in self.splits.items()))
        # A computed term nests too, and so do the sums and the link.
        is_plain = all(splits.is_plain for splits in self.splits.values())
        is_alone = len(model.trees) == 1 and model.link == "identity"
        self.deepest = dialect.deepest_nesting - (0 if is_plain else 4) - (0 if is_alone else 4)
        offsets = []
        for term in schema.offsets:
            with _translating(term):
                offsets.append(self.sql.number(term.expression))
        self.offset = dialect.without_nan.format(f"({' + '.join(offsets)})") if offsets else ""

    def _too_large(self, reason: str) -> ValueError:
        return ValueError(
            f"This model is too large for SQL in {self.dialect.title}: it has "
            f"{len(self.model.trees):,} trees with {self.n_splits:,} splits in all, and {reason}. "
            "Fit fewer or smaller trees."
        )

    def _check_splits(self, written: int) -> None:
        if written > self.dialect.most_splits:
            repeats = f" (its classes repeat them, to {written:,})" * (written > self.n_splits)
            raise self._too_large(f"a query may have {self.dialect.most_splits:,}{repeats}")

    def check_size(self, n_bytes: float) -> None:
        if n_bytes > self.dialect.most_bytes:
            raise self._too_large(
                f"its text would take about {n_bytes / 1e6:,.0f} MB, where a query may have "
                f"{self.dialect.most_bytes / 1e6:,.0f} MB"
            )

    def score(self, output: int, copies: int = 1) -> str:
        """`copies` is how many scores the whole expression has, to foresee its size."""
        model, trees = self.model, self.model.trees
        self._check_splits(
            copies * self.n_splits // (1 if model.outputs is None else self.n_scores)
        )
        values = model.values if model.values.ndim == 1 else model.values[:, output]
        values = values if model.value_rows is None else values[model.value_rows]
        if not model.stops:
            values = np.where(trees.nodes["offset"] == 0, values, 0.0)
        chosen = np.arange(len(trees))
        chosen = chosen if model.outputs is None else chosen[model.outputs == output]
        cases, size = [], 0
        for index in chosen.tolist():
            own = values[trees.starts[index] : trees.starts[index + 1]].tolist()
            cases.append(case(trees, index, self.splits, list(map(self.double, own)), self.deepest))
            size += len(cases[-1])
            if copies * size > self.dialect.most_bytes:
                self.check_size(copies * size * len(chosen) / len(cases))
        total = _sum(cases)
        if model.divisor != 1:
            total = f"({total} / {model.divisor})"
        return total if model.start is None else f"({self.double(model.start[output])} + {total})"

    def linked(self, output: int) -> str:
        return LINKS[self.model.link].format(
            score=self.score(output),
            offset=self.offset or "0",
            plus_offset=self.offset and f" + {self.offset}",
            least=self.dialect.least,
            greatest=self.dialect.greatest,
        )

    def probability(self, position: int) -> str:
        if self.n_scores == 1:
            return self.linked(0) if position else f"(1 - {self.linked(0)})"
        if self.model.link != "softmax":
            return self.linked(position)
        copies = 2 * (self.n_scores - 1)
        own, least, greatest = (
            self.score(position, copies),
            self.dialect.least,
            self.dialect.greatest,
        )
        odds = [
            f"EXP({least}({greatest}({self.score(other, copies)} - {own}, -700), 700))"
            for other in range(self.n_scores)
            if other != position
        ]
        return f"(1 / (1 + {_sum(odds)}))"

    def label(self, classes: Sequence[Any]) -> str:
        """The first class whose probability is the largest, apart from rounding."""
        model, dialect, labels = self.model, self.dialect, _class_literals(self.dialect, classes)
        if model.labels is not None:
            results = [labels[at] for at in model.labels.tolist()]
            return case(model.trees, 0, self.splits, results, self.deepest)
        if len(classes) == 1:
            return labels[0]
        if self.n_scores == 1:
            half = self.double(0.5 + TIE / 2)
            return f"CASE WHEN {self.linked(0)} > {half} THEN {labels[1]} ELSE {labels[0]} END"
        # SQL has no argmax, and MariaDB no way to name a value. To write each score only once, it
        # becomes a whole number whose low bits hold its class. A slight handicap settles ties.
        keys = [
            f"FLOOR({self.score(at, len(classes))} * 1e10 - {self.double(at / len(classes))})"
            f" * {CLASS_SLOTS} + {CLASS_SLOTS - 1 - at}"
            for at in range(len(classes))
        ]
        while len(keys) > 1:  # SQLite's functions take at most 127 arguments.
            groups = (keys[at : at + 100] for at in range(0, len(keys), 100))
            keys = [f"{dialect.greatest}({', '.join(g)})" if g[1:] else g[0] for g in groups]
        place = f"{CLASS_SLOTS} - ({dialect.integer.format(keys[0])} & {CLASS_SLOTS - 1})"
        if dialect.item:
            return dialect.item.format(place, ", ".join(labels))
        choices = (f"WHEN {at} THEN {label}" for at, label in enumerate(labels, 1))
        return f"CASE {place} {' '.join(choices)} END"

    def where_offset_is_known(self, body: str) -> str:
        """LEAST and GREATEST may skip a NULL, and a class must be missing with its offset."""
        return f"CASE WHEN {self.offset} IS NOT NULL THEN {body} END" if self.offset else body


def _sum(parts: list[str]) -> str:
    while len(parts) > 1:
        groups = (parts[at : at + LONGEST_SUM] for at in range(0, len(parts), LONGEST_SUM))
        parts = ["(" + "\n+ ".join(group) + ")" for group in groups]
    return parts[0]


def _class_literals(dialect: Dialect, classes: Sequence[Any]) -> list[str]:
    """Labels in their own type if they share one, and otherwise as text."""
    if all(isinstance(label, bool) for label in classes):
        return [f"(1 = {label:d})" for label in classes]
    if all(isinstance(label, Integral) for label in classes):
        return [str(int(label)) for label in classes]
    if all(isinstance(label, Real) and np.isfinite(float(label)) for label in classes):
        return [dialect.double(float(label)) for label in classes]
    return [dialect.string(level_name(label)) for label in classes]


@contextmanager
def _translating(term: Term) -> Iterator[None]:
    try:
        yield
    except (Untranslatable, TypeError) as error:
        part = error if isinstance(error, Untranslatable) else "a constant of the wrong type"
        raise ValueError(
            f"The term {term.name} cannot be written in SQL, because it uses {part}. "
            "Add its values to the table as a column of numbers or text, and fit on that."
        ) from None


def _levels_by_column(terms: Iterable[Term]) -> dict[str, list[str]]:
    """For each column, every text that the terms which use it could compare it with."""
    levels: dict[str, list[str]] = defaultdict(list)
    for term in terms:
        parts, texts = list(nodes(term.expression)), list(term.levels)
        for part in parts:
            if isinstance(part, Column):
                texts += map(level_name, part.levels)
            elif isinstance(part, Constant):
                texts += map(level_name, part.value if type(part.value) is tuple else [part.value])
        for name in {part.name for part in parts if isinstance(part, Column)}:
            levels[name] += texts
    return levels


def _column_names(schema: Schema) -> Iterator[str]:
    for term in (schema.response.term, *schema.terms, *schema.offsets):
        yield from (part.name for part in nodes(term.expression) if isinstance(part, Column))


def _check_names(dialect: Dialect, used: Iterable[str], present: Iterable[str]) -> None:
    alike = defaultdict(set)
    for name in present:
        alike[dialect.name_key(name)].add(name)
    for name in used:
        if twins := alike[dialect.name_key(name)] - {name}:
            raise ValueError(
                f"The columns {name!r} and {min(twins)!r} are the same to {dialect.title}; "
                "rename one of them, and fit again."
            )
        if dialect.name_key(name) in dialect.built_in_names:
            raise ValueError(
                f"The column {name!r} has a name that {dialect.title} would fill in by itself if "
                "the table lacked it; rename it, and fit again."
            )
