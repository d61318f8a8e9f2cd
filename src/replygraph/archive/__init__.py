"""Linking a large input, such as a community's whole archive, with bounded memory and workers.

`run` calls the others in turn:

1. `reading` fills the `spool`, a scratch database, with segments: runs of up to 256 messages of one
   channel. Workers help by each reading a slice, a range of bytes, of a JSON Lines file.
2. `parts` links it. A part is what one task writes: several short channels, or a stretch of a long
   one. Each is about as long as a block, which is what a model scores at one time.
3. `resume` keeps the finished parts until all can be joined.

`workers` and `cluster` run the tasks, and `spill` keeps a very long channel's lists on disk.
"""
