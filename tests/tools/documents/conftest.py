import pytest

from eldon.core.errors import ToolError
from eldon.tools.documents.tables.query import Queries


@pytest.fixture
def query(tmp_path):
    """What `table_query` says of a file with that content, without the cost of a worker process."""
    answer = Queries()

    def query(content, sql="SELECT sum(amount) FROM t", name="a.csv", sheet="", options=""):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        try:
            return answer(str(tmp_path / name), sql, sheet, options, str(tmp_path), "1000")
        except ToolError as error:
            return f"Error: {error}"

    return query
