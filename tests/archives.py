"""Linking in parts at a size that a test can afford. Only this module knows the limits."""

from replygraph import pipeline
from replygraph.archive import reading, spill, spool
from replygraph.linking import blocks, channel
from replygraph.models.base import Model
from replygraph.writers.output import Output


def shrink_blocks(patch, targets):
    patch.setattr(blocks, "BLOCK_TARGETS", targets)
    patch.setattr(channel, "SHORT_CHANNEL", min(channel.SHORT_CHANNEL, targets))


def link_in_parts_from(patch, messages):
    patch.setattr(pipeline, "LARGE_INPUT", messages)


def shrink_all_limits(patch):
    """So that some dozens of messages are cut, and spill to disk, as millions would."""
    link_in_parts_from(patch, 1)
    shrink_blocks(patch, 25)
    for module, name, value in (
        (blocks, "_CONTEXT_BEFORE", 12),
        (blocks, "_CONTEXT_AFTER", 3),
        (spool, "HELD_MESSAGES", 30),
        (reading, "SEGMENT_LENGTH", 7),
        (reading, "SLICE_BYTES", 900),
        (spill, "_KEYS_HELD", 5),
        (spill, "_FILTER_BITS", 64),
        (spill, "_CHUNK", 4),
        (spill, "_CHUNKS_HELD", 2),
    ):
        patch.setattr(module, name, value)


def link_to_file(source, out, *, to=None, channel=None, since=None, until=None, **options):
    """What `replygraph link -o` does, but with any model object, and one process by default."""
    part = {"channel": channel, "since": since, "until": until}
    pipeline.link_to_output(source, Output(out, to), pipeline.LinkOptions(**options), **part)
    return out.read_bytes()


class Counting(Model):
    """Another model, which counts its targets and can be interrupted."""

    def __init__(self, model, stop_after=None):
        self.model, self.stop_after, self.targets, self.calls = model, stop_after, 0, 0

    def score(self, block):
        return self.score_all([block])[0]

    def score_all(self, blocks):
        if self.calls == self.stop_after:
            raise KeyboardInterrupt
        self.calls += 1
        self.targets += sum(len(block.targets) for block in blocks)
        return self.model.score_all(blocks)
