"""Each platform's live events, in the shapes that its documentation gives.

Messages are numbered from 1, a minute apart. People are "ann" and "bo".
"""

from datetime import UTC, datetime

START = 1_700_000_000
USERS = {"ann": 501, "bo": 502}


def iso(number):
    return datetime.fromtimestamp(START + 60 * number, UTC).isoformat()


class Slack:
    channel = "C01"
    other = {"type": "reaction_added", "user": "U501", "event_ts": "1700000000.000100"}  # noqa: RUF012

    def id(self, number):
        return f"{START + 60 * number}.000100"

    def event(self, number, **fields):
        stamps = dict.fromkeys(("ts", "event_ts"), self.id(number))
        return {"type": "message", "channel": self.channel, **stamps, **fields}

    def said(self, number, who, text, parent=None):
        thread = {"thread_ts": self.id(parent)} if parent else {}
        return self.event(number, user=f"U{USERS[who]}", text=text, **thread)

    def edited(self, number, who, text, at):
        new = {"type": "message", "ts": self.id(number), "user": f"U{USERS[who]}", "text": text}
        return self.event(at, subtype="message_changed", message=new, hidden=True)

    def deleted(self, number):
        return self.event(99, subtype="message_deleted", deleted_ts=self.id(number), hidden=True)


class Discord:
    channel = "700"
    other = {"op": 0, "s": 1, "t": "TYPING_START", "d": {"channel_id": "700"}}  # noqa: RUF012

    def id(self, number):
        return str(9000 + number)

    def event(self, kind, **data):
        return {"op": 0, "s": 1, "t": kind, "d": {"channel_id": self.channel, **data}}

    def said(self, number, who, text, parent=None, kind="MESSAGE_CREATE", **more):
        reply = {"type": 19, "message_reference": {"message_id": self.id(parent)}} if parent else {}
        author = {"id": str(USERS[who]), "username": who, "discriminator": "0"}
        fields = {"type": 0, "author": author, "content": text, "timestamp": iso(number)}
        return self.event(kind, id=self.id(number), **fields | reply | more)

    def edited(self, number, who, text, at):
        return self.said(number, who, text, kind="MESSAGE_UPDATE", edited_timestamp=iso(at))

    def deleted(self, number):
        return self.event("MESSAGE_DELETE", id=self.id(number))


class Telegram:
    channel = "-1001234567890"
    chat = {"id": int(channel), "type": "supergroup", "title": "Lab"}  # noqa: RUF012
    other = {"update_id": 1, "message_reaction": {"chat": chat, "message_id": 1}}  # noqa: RUF012
    id = staticmethod(str)

    def said(self, number, who, text, parent=None, **more):
        sender = {"id": USERS[who], "is_bot": False, "first_name": who}
        post = {"message_id": number, "date": START + 60 * number, "chat": self.chat}
        reply = {"reply_to_message": {**post, "message_id": parent}} if parent else {}
        return {
            "update_id": number,
            "message": post | {"from": sender, "text": text} | reply | more,
        }

    def edited(self, number, who, text, at):
        post = self.said(number, who, text, edit_date=START + 60 * at)["message"]
        return {"update_id": at, "edited_message": post}

    def deleted(self, number):
        deletion = {"business_connection_id": "b", "chat": self.chat, "message_ids": [number]}
        return {"update_id": 99, "deleted_business_messages": deletion}


class Matrix:
    channel = "!lab:example.org"
    other = {"type": "m.typing", "room_id": channel, "content": {"user_ids": []}}  # noqa: RUF012

    def id(self, number):
        return f"$e{number}"

    def event(self, number, who, content, kind="m.room.message"):
        place = {"room_id": self.channel, "event_id": self.id(number)}
        sent = {"sender": f"@{who}:example.org", "origin_server_ts": 1000 * (START + 60 * number)}
        return {"type": kind, **place, **sent, "content": content}

    def said(self, number, who, text, parent=None, **more):
        reply = {"m.relates_to": {"m.in_reply_to": {"event_id": self.id(parent)}}} if parent else {}
        return self.event(number, who, {"msgtype": "m.text", "body": text} | reply | more)

    def edited(self, number, who, text, at):
        relation = {"rel_type": "m.replace", "event_id": self.id(number)}
        change = {"m.new_content": {"msgtype": "m.text", "body": text}, "m.relates_to": relation}
        return self.said(at, who, f"* {text}", **change)

    def deleted(self, number):
        return self.event(99, "ann", {"redacts": self.id(number)}, "m.room.redaction")


PLATFORMS = SLACK, DISCORD, TELEGRAM, MATRIX = Slack(), Discord(), Telegram(), Matrix()
