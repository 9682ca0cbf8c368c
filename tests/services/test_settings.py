import msgspec
import pytest

from ml_core.domain.eligibility import EligibilityRule
from ml_core.domain.records import ConflictLevel
from ml_core.domain.rules import BoardRules, ConflictRules
from ml_core.services.settings import get_settings, update_setting, update_settings


def test_update_setting_keeps_other_fields(workspace):
    update_settings(workspace, BoardRules(max_load=7))
    change_set = update_setting(workspace, BoardRules, "master_seats", 3)
    assert (change_set.settings_changed, change_set.pool_changed) == (True, False)
    assert get_settings(workspace, BoardRules) == BoardRules(max_load=7, master_seats=3)


def test_update_settings_saves_no_group_if_one_is_invalid(workspace):
    with pytest.raises(msgspec.ValidationError):
        update_settings(
            workspace, ConflictRules(same_unit_level=ConflictLevel.EXCLUSION), BoardRules(max_load="seven")
        )
    assert get_settings(workspace, ConflictRules) == ConflictRules()


def test_update_settings_reports_pool_change_only_if_eligibility_rule_differs(workspace):
    assert not update_settings(workspace, EligibilityRule()).pool_changed
    field = next(field for field in msgspec.structs.fields(EligibilityRule) if field.type is bool)
    assert update_settings(workspace, EligibilityRule(**{field.name: not field.default})).pool_changed
