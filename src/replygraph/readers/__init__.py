"""From files and Python objects to messages.

A file passes through these modules in turn:

1. `paths` finds the files behind the names that a user gives.
2. `sources` gives a file's bytes, `charsets` its text, and `content` both to a format.
3. `recognition` chooses one of `formats` and runs its reader.
4. `inputs` joins the files' messages, and `ids` and `order` complete and order them.

The other modules are what the formats share. To add a format, begin at `formats`.
"""
