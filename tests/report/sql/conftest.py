import os
from contextlib import closing

import pytest
from sql_databases import SERVERS, Database, connect


@pytest.fixture(scope="session", params=["sqlite", "duckdb", "postgresql", "mysql"])
def database(request):
    variable = SERVERS.get(request.param)
    if variable and not os.environ.get(variable):
        pytest.skip(f"needs a server, named by {variable}; `.ci/databases pytest` starts one")
    connection, error = connect(request.param)
    with closing(connection):
        yield Database(request.param, connection, error)
