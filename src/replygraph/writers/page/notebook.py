"""The page inside a notebook's cell."""

import html
from collections.abc import Sequence

from replygraph.linking.notes import Notes
from replygraph.messages import Message
from replygraph.writers.page import render

_MOST_MESSAGES = 5000  # the page is saved with the notebook
# A notebook's own scripts can run code on the machine, so the page stays apart from them.
_FRAME = (
    '<iframe title="replygraph" sandbox="allow-scripts allow-downloads" srcdoc="{}" '
    'style="width: 100%; height: 640px; border: 1px solid #8884; border-radius: 8px"></iframe>'
)


def framed(messages: Sequence[Message], notes: Notes | None, title: str | None) -> str:
    frame = _FRAME.format(html.escape(render(messages[:_MOST_MESSAGES], notes, title)))
    if len(messages) <= _MOST_MESSAGES:
        return frame
    return (
        f"<p>The first {_MOST_MESSAGES:,} of {len(messages):,} messages. "
        f'For more, call <code>.write("threads.html")</code>.</p>{frame}'
    )
