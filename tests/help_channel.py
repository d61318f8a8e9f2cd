"""A chat whose questions are clear cases: one solved, one unanswered and one answered."""

from datetime import UTC, datetime, timedelta

HELP = [  # author, minute, parent, text
    ("ada", 0, None, "How do I export my project as a PDF?"),
    ("ada", 1, 0, "I'm on version 3.2, on a Mac"),
    ("ben", 2, 0, "me too"),
    ("cleo", 5, 0, "Open the File menu, choose Print, and pick 'Save as PDF' at the bottom."),
    ("ada", 6, 3, "That worked, thanks a lot! Problem solved"),
    ("dev", 60, None, "Does anyone know why the sync fails with error 409 on Android?"),
    ("eli", 200, None, "The new release is out today, enjoy."),
    ("fay", 1500, None, "Is there a way to change the font size of the sidebar?"),
    ("cleo", 1510, 7, "Yes, you can set it under Settings, Appearance, Sidebar."),
]


def help_channel(start=datetime(2026, 3, 2, 9, tzinfo=UTC), channel="help"):
    return [
        {
            "channel": channel,
            "id": f"m{n}",
            "author": author,
            "author_id": f"U{author}",
            "time": f"{start + timedelta(minutes=minute):%Y-%m-%dT%H:%M:%SZ}",
            "text": text,
            "reply_to": [] if parent is None else [f"m{parent}"],
        }
        for n, (author, minute, parent, text) in enumerate(HELP)
    ]
