"""The lists of users and channels that stand beside a Slack export's folders."""

from collections.abc import Iterator
from typing import TypeVar

from msgspec import Struct

from replygraph.readers.content import Content
from replygraph.readers.exports import checked
from replygraph.readers.json_records import records
from replygraph.readers.roster import Roster

Item = TypeVar("Item")
# An Enterprise export has its workspaces in teams/NAME/, and its users at the top.
_USER_LISTS = ("../users.json", "../org_users.json", "../../../org_users.json")
_CHANNEL_LISTS = ("../channels.json", "../groups.json", "../mpims.json", "../dms.json")


class Profile(Struct, gc=False):
    display_name: str | None = None
    real_name: str | None = None
    name: str | None = None


class _User(Struct):
    id: str
    name: str | None = None
    real_name: str | None = None
    team_id: str | None = None
    profile: Profile | None = None


class _Channel(Struct):
    id: str
    name: str | None = None
    members: list[str] | None = None


class Workspace:
    def __init__(self, content: Content) -> None:
        self.names: dict[str, str] = {}
        self.channel_names: dict[str, str] = {}
        self.roster = Roster()
        self._team: str | None = None
        self._ids: dict[str, str] = {}
        for user in _listed(content, _USER_LISTS, _User, "a Slack user"):
            own = user.profile or Profile()
            self.learn(
                user.id, Profile(own.display_name, own.real_name or user.real_name, user.name)
            )
            self._team = self._team or user.team_id
        for channel in _listed(content, _CHANNEL_LISTS, _Channel, "a Slack channel"):
            people = ", ".join(self.names.get(user, user) for user in channel.members or ())
            self.channel_names[channel.id] = channel.name or people or channel.id
            self._ids[channel.name or channel.id] = channel.id

    def learn(self, user: str, profile: Profile) -> None:
        names = profile.display_name, profile.real_name, profile.name
        if user not in self.names and any(names):
            self.names[user] = next(filter(None, names))
            self.roster.add(user, *names)

    def channel(self, content: Content) -> str:
        """A folder is named after its channel, or for direct messages after their id."""
        source, context = content.source, content.context
        export, folder = ("", "", *source.place.parts[1:-1])[-2:]
        if known := source.day and self._ids.get(folder):
            export = export.removesuffix(".zip")
            return context.channel(("slack", self._team, known), self.channel_names[known], export)
        if source.day and self._team:
            return context.channel(
                ("slack", self._team, folder), folder, export.removesuffix(".zip")
            )
        name = source.channel if source.id_prefix or not source.day else folder or "default"
        return context.channel(name, name, "Slack")


def workspace_of(content: Content) -> Workspace:
    source = content.source
    export = str(source.place).rsplit("/", 2)[0] if source.day else source
    return content.context.shared(("slack", export), lambda: Workspace(content))


def _listed(day: Content, paths: tuple[str, ...], shape: type[Item], what: str) -> Iterator[Item]:
    for source in filter(None, map(day.source.beside, paths if day.source.day else ())):
        content = Content(source, day.context)
        with content.placing_errors():
            yield from (checked(record, shape, what) for record in records(content))
