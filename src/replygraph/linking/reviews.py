"""A person's review of a link outranks the platform. Here are the threads that follow from it.

The page has the same rules in script/threading.js, and a test compares the two.
"""

from collections.abc import Sequence

from replygraph.features.events import NEVER
from replygraph.linking.known import Trace, new_thread_name, trace
from replygraph.linking.links import Head
from replygraph.storage import MEMORY, Storage


def follow_reviews(channel: Sequence[Head], storage: Storage = MEMORY) -> Sequence[Head]:
    """The channel with its given threads as the reviews leave them.

    A reviewed message goes to its parent's thread, or starts one. Its given replies go with it,
    and so does a whole thread of which it is the first message. Where the parent's thread is yet
    to be inferred, they all lose the thread that they had.
    """
    if not any(head.reviewed for head in channel):
        return channel
    parents = trace(channel, storage).parents
    unreviewed = (head._replace(reply_to=None) if head.reviewed else head for head in channel)
    stated = trace(storage.new_list(unreviewed), storage)

    # A group is what no guess holds together. It goes by the position of its first message.
    groups, names, openers = storage.new_list(), storage.new_dict(), storage.new_dict()
    corrected = storage.new_dict()  # the ids of linked corrections and their given replies
    for position, (head, parent, thread) in enumerate(
        zip(channel, parents, stated.threads, strict=True)
    ):
        has_parent = parent not in (NEVER, position)
        answers_correction = has_parent and channel[parent].id in corrected
        opener = position
        if thread is not None:
            named_after = position if head.is_linked else corrected.get(thread, position)
            opener = openers[thread] = openers.get(thread, named_after)
        # A linked file no longer says which thread a corrected message came from. So a new reply
        # to it is taken to be from that same thread, unless it opens another.
        is_carried = answers_correction and not head.is_linked and opener != position
        if has_parent and (head.reviewed or is_carried or thread == stated.threads[parent]):
            # A confirmed link was within its thread, so that thread still holds.
            group, name = groups[parent], thread if head.reviewed == "confirmed" else None
        elif head.reviewed and not head.reply_to and (thread is None or opener != position):
            group, name = position, _name_for_start(head, position, stated)
        else:
            group, name = position if opener == position else groups[opener], thread
        groups.append(group)
        if name is not None and str(group) not in names:
            names[str(group)] = name
        if head.is_linked and (head.reviewed == "corrected" or answers_correction):
            corrected[head.id] = position
    return storage.new_list(
        head if head.thread is None else head._replace(thread=names.get(str(group)))
        for head, group in zip(channel, groups, strict=True)
    )


def _name_for_start(head: Head, position: int, stated: Trace) -> str:
    """Its replies may bear that name already, where they come from the file with the review."""
    member = stated.first_members.get(head.id)
    if member is not None and stated.parents[member] == position:
        return head.id
    return new_thread_name(head, stated.first_members)
