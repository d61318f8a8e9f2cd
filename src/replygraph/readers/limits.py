"""How much one input may ask of us. Each limit lies far above real use."""

MESSAGE = 16 << 20  # characters in a message or a line
JSON_VALUE = 4 * MESSAGE  # characters in one record of a JSON document
NESTING = 100  # levels of JSON, or of a page's HTML
HTML_TAG = 1 << 18  # characters in one tag or comment
LISTING_NESTING = 800  # Reddit spends five levels on each level of replies
ARCHIVE_FILES = 1_000_000
HELD_BYTES = 2 << 30  # of a zip or a Parquet file that comes through a pipe

EXPANSION = 300  # times its size that compressed data may unpack to
_FREE_BYTES = 32 << 20  # on top of that, so that no small file is refused

# The ends of the errors' sentences.
TOO_LONG = "is too long (over 16 million characters)"
EXPANDS = (
    f"expands to over {EXPANSION} times its size, which no chat does; "
    "if you trust it, unpack it first"
)


def expands_too_far(packed: int, unpacked: int) -> bool:
    return unpacked > _FREE_BYTES + EXPANSION * packed
