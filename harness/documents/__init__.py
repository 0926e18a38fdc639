"""The one reader of users' YAML and JSON. It gives plain JSON values, much as kubectl reads them."""

from harness.documents.reader import MAX_BYTES, Document, parse_documents, read_documents, read_stream

__all__ = ["MAX_BYTES", "Document", "parse_documents", "read_documents", "read_stream"]
