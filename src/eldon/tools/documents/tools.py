"""The toolset's declarations. Each loads its machinery on first use."""

from eldon.core.tool import Effect, tool
from eldon.tools.context import ToolContext
from eldon.tools.files.access import existing, existing_file

_DEADLINE = 180
_DOCUMENT = r"pdfs?|docx|pptx|powerpoint|word documents?"
_TABLE = r"xls[xm]?|ods|[ct]svs?|parquet|spreadsheets?|workbooks?"


@tool(effect=Effect.READS_FILES, quotes=True, deadline=_DEADLINE, cues=_DOCUMENT)
async def doc_parse(ctx: ToolContext, path: str) -> str:
    """Open a PDF, Office, HTML or text file: its doc_id and outline."""
    from eldon.tools.documents.reading import overview

    return await overview(ctx, existing_file(ctx, path))


@tool(effect=Effect.READS_FILES, quotes=True, deadline=_DEADLINE, cues=_DOCUMENT, ids={"doc_id": r"\b[0-9a-f]{8}\b"})
async def doc_chunk(ctx: ToolContext, doc_id: str, chunk_id: int = 1) -> str:
    """Read one chunk of a document."""
    from eldon.tools.documents.reading import chunk

    return await chunk(ctx, doc_id.strip().lower(), max(chunk_id, 1))


@tool(effect=Effect.READS_FILES, quotes=True, deadline=_DEADLINE, cues=_DOCUMENT)
async def doc_search(ctx: ToolContext, path: str, query: str) -> str:
    """Find the passages that answer a question, with pages, in a document or folder."""
    from eldon.tools.documents.search import search

    return await search(ctx, existing(ctx, path), query)


# It doesn't only quote: SQL can build a URL out of what it has read.
@tool(effect=Effect.READS_FILES, deadline=_DEADLINE, cues=_TABLE)
async def table_query(ctx: ToolContext, path: str, sql: str = "", sheet: str = "", options: str = "") -> str:
    """Run a DuckDB SELECT on a CSV, XLSX, JSON or Parquet file, as table t. Without sql, show its columns.

    Args:
        options: Only as an error suggests.
    """
    from tempfile import TemporaryDirectory

    from eldon.tools.documents.worker import Worker

    file, worker = existing_file(ctx, path), ctx.resources.get(Worker)
    with TemporaryDirectory(prefix="table-", dir=ctx.settings.home.root, ignore_cleanup_errors=True) as scratch:
        return await worker.call("tables.query:Queries", str, str(file), sql, sheet, options, scratch, str(ctx.budget))
