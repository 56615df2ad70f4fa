"""The `documents` toolset: reading and searching documents, and SQL over tables."""

from eldon.core.tool import Toolset
from eldon.tools.documents.tools import doc_chunk, doc_parse, doc_search, table_query

TOOLSET = Toolset(
    "documents", "PDF, Office files, SQL on spreadsheets", [doc_parse, doc_chunk, doc_search, table_query]
)
