"""What the user passes to a community module for one node group."""

from __future__ import annotations

from typing import ClassVar

from msgspec import Struct

from checker.common.versions import Version
from checker.graph import UNSET, ModuleCall, Value
from checker.graph.changes import ChangedSetting

_OTHER_ARGUMENTS = ("user_data_template_path", "disk_size", "ami_release_version")


class ModuleGroup(Struct, frozen=True):
    """Each adapter has a subclass, with the names and releases of its module."""

    call: ModuleCall
    own: Value
    """The group's entry, or the arguments of a module that makes one group."""
    shared: Value = UNSET
    """The defaults of all the call's groups."""

    is_cloud_posse: ClassVar[bool] = False
    user_data_names: ClassVar[tuple[str, ...]]
    """The arguments that the module may write into user data."""
    script_names: ClassVar[tuple[str, str, str]]
    """The arguments for the lines before the call of bootstrap.sh, for its flags, and for the lines after it."""

    @property
    def release(self) -> Version | None:
        """None when a plan shows only a constraint."""
        return Version.leading(self.call.version) if self.call.version.count(".") == 2 else None

    def is_before(self, release: Version) -> bool:
        return self.release is not None and self.release < release

    @property
    def follows_ami_type(self) -> bool:
        """Whether `ami_type` chooses the format of the user data."""
        return True

    @property
    def format_argument(self) -> str:
        return "ami_type" if self.follows_ami_type else "platform"

    @property
    def is_bootstrap_on(self) -> bool:
        """Whether a managed group asks the module to join the nodes."""
        return bool(self.argument("enable_bootstrap_user_data").boolean)

    @property
    def may_drop_arguments(self) -> bool:
        return any(self.argument(name).is_surely_given for name in (*self.user_data_names, *_OTHER_ARGUMENTS))

    @property
    def refreshes_instances(self) -> bool:
        """Whether a self-managed group replaces its instances when its launch template changes."""
        return False

    def changes_since(self, old: ModuleGroup) -> tuple[list[ChangedSetting], list[ChangedSetting]]:
        """Changed inputs that no stand-in models: first what replaces the group, then what changes its template."""
        return [], []

    def in_own_words(self, change: ChangedSetting) -> ChangedSetting:
        """A change to one of the group's resources, under the name of the input that causes it."""
        return change

    def argument(self, name: str) -> Value:
        """Unset when it is left out, or comes from somebody else's module that wraps this one."""
        value = (self.shared if self.is_shared(name) else self.own).at(name)
        is_users = value.span.file.owned if value.span else not value.default_of
        return value if is_users else UNSET

    def is_shared(self, name: str) -> bool:
        return name not in self.own.entries and not self.own.is_unknown
