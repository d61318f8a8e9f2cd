"""A LangChain document loader. It needs the `langchain` extra."""

from collections.abc import Iterator
from typing import Any

from replygraph.api import link
from replygraph.errors import require_extra
from replygraph.graph import ReplyGraph
from replygraph.readers.inputs import Input
from replygraph.text.escape import encodable
from replygraph.writers.chunks import DEFAULT_SIZE, check_size, make_chunks
from replygraph.writers.jsonl import json_text

require_extra("langchain_core", extra="langchain")

from langchain_core.document_loaders import BaseLoader  # noqa: E402
from langchain_core.documents import Document  # noqa: E402

__all__ = ["ReplyGraphLoader"]


class ReplyGraphLoader(BaseLoader):
    """A Document for each chunk of each thread.

    `source` and the further options are those of `replygraph.link`. A `ReplyGraph` with no
    options is taken as it is, and not linked again.
    """

    def __init__(
        self, source: Input, *, chunk_size: int = DEFAULT_SIZE, **link_options: Any
    ) -> None:
        check_size(chunk_size)
        self._source, self._chunk_size, self._options = source, chunk_size, link_options

    def lazy_load(self) -> Iterator[Document]:
        graph = self._source
        if not isinstance(graph, ReplyGraph) or self._options:
            graph = link(graph, **self._options)
        for chunk in make_chunks(graph.messages, self._chunk_size):
            name, text = chunk.pop("id"), chunk.pop("text")
            metadata = {key: _scalar(value) for key, value in chunk.items() if value is not None}
            yield Document(id=name, page_content=text, metadata=metadata)


def _scalar(value: object) -> object:
    """Many vector stores take neither lists nor nulls."""
    if isinstance(value, list):
        return json_text(value)
    return encodable(value) if isinstance(value, str) else value
