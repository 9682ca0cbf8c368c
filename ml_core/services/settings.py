"""Read and save the office's rules and templates."""

from ml_core.common.serialization import replace_by_key
from ml_core.domain.eligibility import EligibilityRule
from ml_core.domain.settings_group import SettingsGroup
from ml_core.services.change_set import ChangeSet
from ml_core.services.workspace import Workspace
from ml_core.store.settings import load_settings, save_settings


def get_settings[G: SettingsGroup](workspace: Workspace, group: type[G]) -> G:
    """Return the stored values of `group`, with defaults for the fields that were never set."""
    return load_settings(workspace.store, group)


def update_settings(workspace: Workspace, *groups: SettingsGroup) -> ChangeSet[None]:
    """Save `groups` in one transaction. A changed `EligibilityRule` also changes the pool."""
    store = workspace.store
    with store.transaction():
        changed_groups = [group for group in groups if group != load_settings(store, type(group))]
        for group in changed_groups:
            save_settings(store, group)
    pool_changed = any(isinstance(group, EligibilityRule) for group in changed_groups)
    return ChangeSet(None, pool_changed=pool_changed, settings_changed=True)


def update_setting(
    workspace: Workspace, group: type[SettingsGroup], key: str, value: object
) -> ChangeSet[None]:
    """Set the field of `group` whose stored key is `key`, and keep the stored values of the other fields."""
    with workspace.store.transaction():
        return update_settings(workspace, replace_by_key(get_settings(workspace, group), {key: value}))
