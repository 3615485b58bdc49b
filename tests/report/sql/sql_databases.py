"""The four databases behind one interface, and a table with every kind of column."""

import os
import sqlite3
from contextlib import closing
from urllib.parse import urlsplit

import duckdb
import numpy as np
import pandas as pd
import pytest

SERVERS = {"postgresql": "RTREE_PY_POSTGRESQL", "mysql": "RTREE_PY_MYSQL"}
OVERGROWN = {"mincut": 1, "minsize": 2, "mindev": 0}


def connect(dialect):
    """A connection, and the class of its errors."""
    if dialect == "sqlite":
        return sqlite3.connect(":memory:"), sqlite3.Error
    if dialect == "duckdb":
        return duckdb.connect(config={"threads": 1}), duckdb.Error
    address = os.environ[SERVERS[dialect]]
    if dialect == "postgresql":
        import psycopg

        return psycopg.connect(address, autocommit=True, options="-c jit=off"), psycopg.Error
    import pymysql

    url = urlsplit(address)
    login = {"user": url.username, "password": url.password, "database": url.path[1:]}
    return pymysql.connect(host=url.hostname, port=url.port, **login), pymysql.Error


class Database:
    """Holds one temporary table, `scored`."""

    def __init__(self, dialect, connection, error):
        self.dialect, self.connection, self.error = dialect, connection, error
        self._loaded = None

    def execute(self, statement, *parameters):
        if self.dialect == "duckdb":  # Its cursors do not share temporary tables.
            return self.connection.execute(statement, *parameters).fetchall()
        with closing(self.connection.cursor()) as cursor:
            cursor.execute(statement, *parameters)
            return cursor.fetchall() if cursor.description else None

    def _type(self, column):
        kind, is_mysql = column.dtype.kind, self.dialect == "mysql"
        if isinstance(column.dtype, pd.CategoricalDtype):
            return self._type(column.cat.categories)
        if isinstance(column.dtype, pd.DatetimeTZDtype):
            return "TEXT" if is_mysql else "TIMESTAMPTZ"
        time = "DATETIME(6)" if is_mysql else "TIMESTAMP"
        text = "TEXT CHARACTER SET utf8mb4" if is_mysql else "TEXT"
        return {"f": "DOUBLE PRECISION", "i": "BIGINT", "b": "BOOLEAN", "M": time}.get(kind, text)

    def load(self, table, **types):
        """Store the table, with missing values as NULL; `types` are SQL types by column."""
        if table is self._loaded and not types:
            return
        self._loaded = None
        mark = "`" if self.dialect == "mysql" else '"'
        columns = [
            f"{mark}{name.replace(mark, 2 * mark)}{mark} {types.get(name) or self._type(column)}"
            for name, column in table.items()
        ]
        self.execute(f"DROP {'TEMPORARY ' * (self.dialect == 'mysql')}TABLE IF EXISTS scored")
        self.execute(f"CREATE TEMPORARY TABLE scored (place INTEGER, {', '.join(columns)})")
        cells = table.astype(object).where(table.notna(), None).to_numpy().tolist()
        rows = [
            [place, *(str(cell) if isinstance(cell, pd.Timestamp) else cell for cell in row)]
            for place, row in enumerate(cells)
        ]
        slot = "?" if self.dialect in ("sqlite", "duckdb") else "%s"
        for first in range(0, len(rows), 500):
            part = rows[first : first + 500]
            slots = ", ".join([f"({', '.join([slot] * len(part[0]))})"] * len(part))
            self.execute(f"INSERT INTO scored VALUES {slots}", [c for row in part for c in row])
        self._loaded = None if types else table

    def predict(self, model, **options):
        sql = model.to_sql(self.dialect, **options)
        return [row[0] for row in self.execute(f"SELECT {sql} FROM scored ORDER BY place")]

    def assert_equals_predict(self, model, table, **types):
        self.load(table, **types)
        assert self.predict(model) == model.predict(table).tolist()

    def assert_raises(self, model, match=None):
        with pytest.raises(self.error, match=match):
            self.predict(model)


def mixed(n, seed, levels="abcdef"):
    random = np.random.default_rng(seed)
    start = pd.Timestamp("1968-11-20")
    times = pd.Series(start + pd.to_timedelta(random.integers(0, 6e7, n) * 1500, "ms"))
    columns = {
        "x": random.integers(-12, 12, n) / (2 if seed else 1),
        "z": random.normal(size=n),
        "k": pd.array(random.integers(0, 6, n), "Int64"),
        "b": pd.array(random.random(n) < 0.5, "boolean"),
        "g": random.choice(list(levels), n),
        "h": random.choice(list(levels), n),
        "c": pd.Categorical(random.choice(list(levels), n), list(levels)[::-1]),
        "o": pd.Categorical(random.choice(list("zyxwv"), n), list("zyxwv"), ordered=True),
        "t": times,
        "d": times.dt.normalize().sample(frac=1, random_state=seed).to_numpy(),
        "zoned": times.dt.tz_localize("UTC").dt.tz_convert("America/St_Johns"),
        "word": random.choice(["TRUE", "FALSE", "T", "false", "maybe"], n),
        "cents": random.integers(-300, 300, n) / 200,
    }
    table = pd.DataFrame(columns).mask(random.random((n, len(columns))) < 0.1)
    return table.assign(y=random.normal(size=n))
