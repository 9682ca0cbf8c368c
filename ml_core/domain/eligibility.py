"""Decide whether a person is eligible as a reviewer."""

from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from typing import ClassVar

from msgspec import field

from ml_core.common.messages import Message
from ml_core.domain.academic_titles import AcademicRank, parse_academic_ranks
from ml_core.domain.settings_group import SettingsGroup


class EligibilityRule(SettingsGroup, frozen=True, kw_only=True):
    """The configurable rule. By default, active staff with a teaching licence are eligible."""

    NAME: ClassVar[str] = "eligibility"

    qualifying_ranks: tuple[str, ...] = field(
        name="posts",
        default=(
            AcademicRank.PROFESSOR.value,
            AcademicRank.ASSOCIATE_PROFESSOR.value,
            AcademicRank.HABILITATED.value,
        ),
    )
    # Further titles that qualify, as they are written, such as "Reader".
    qualifying_titles: tuple[str, ...] = field(name="titles", default=())
    # Applies to synced people without titles. Refereeing counts like supervising.
    max_years_since_supervision: int = field(name="recent_years", default=5)
    # If True, people who are missing from the staff directory are ineligible.
    require_directory_entry: bool = field(name="directory_only", default=True)


ACADEMIC_RANK_LABELS = {
    AcademicRank.PROFESSOR: Message("Professors (Univ.Prof., Ao.Univ.Prof., Prof.)"),
    AcademicRank.ASSOCIATE_PROFESSOR: Message("Associate professors"),
    AcademicRank.HABILITATED: Message("Habilitated staff (Privatdoz., Univ.Doz., habil.)"),
    AcademicRank.ASSISTANT_PROFESSOR: Message("Assistant professors"),
    AcademicRank.HONORARY: Message("Honorary and visiting professors"),
    AcademicRank.RETIRED: Message("Emeriti and retired professors"),
    AcademicRank.STAFF: Message("Assistants, lecturers and senior scientists"),
}

# A repository covers decades and does not report retirements, so a title on an old thesis expires.
_MIN_TITLE_VALIDITY_YEARS = 10
NOT_IN_DIRECTORY_REASON = Message("Not in the staff directory")
_NO_RECENT_THESIS = Message("No recent thesis as supervisor or referee")
_CATEGORY_BY_REASON_TEMPLATE = {
    "No titles are known, and no supervised thesis": _NO_RECENT_THESIS,
    "No titles are known; last supervised in {year}": _NO_RECENT_THESIS,
    "No titles are known; last refereed in {year}": _NO_RECENT_THESIS,
    "Last named on a thesis in {year}": _NO_RECENT_THESIS,
    "Retired: {titles}": Message("Retired"),
    "No qualifying title: {titles}": Message("No qualifying title"),
}


@dataclass(frozen=True, slots=True, kw_only=True)
class EligibilityInput:
    """The attributes of one person that determine eligibility."""

    titles: str
    # The user's override, and the `eligible` field of an imported record. None if unset.
    manual_override: bool | None
    imported_eligibility: bool | None
    has_left: bool
    # True if an imported file, not only a synced source, names the person.
    is_from_file: bool
    is_missing_from_directory: bool
    last_supervision_year: int | None
    last_refereeing_year: int | None = None
    # True if `titles` is known only from a name on a synced work, not from a directory or the user.
    has_titles_from_synced_work: bool = False
    is_external: bool = False


def evaluate_eligibility(person: EligibilityInput, rule: EligibilityRule) -> tuple[bool, Message]:
    """Return whether `person` is eligible under `rule`, and the reason."""
    if person.manual_override is not None:
        return person.manual_override, Message("Set by the office")
    if person.has_left and not person.is_external:
        return False, Message("Has left the university")
    if person.imported_eligibility is not None:
        return person.imported_eligibility, Message("Stated in the imported data")
    if person.is_external:
        return True, Message("External reviewer")
    if person.is_missing_from_directory and rule.require_directory_entry:
        return False, NOT_IN_DIRECTORY_REASON
    if person.titles:
        last_year = max(person.last_supervision_year or 0, person.last_refereeing_year or 0)
        validity_years = max(rule.max_years_since_supervision, _MIN_TITLE_VALIDITY_YEARS)
        if person.has_titles_from_synced_work and 0 < last_year < date.today().year - validity_years:
            return False, Message("Last named on a thesis in {year}", year=last_year)
        return _evaluate_titles(person.titles, rule)
    if person.is_from_file:
        return True, Message("Named in an imported file; no titles are known")
    return _evaluate_activity(person.last_supervision_year or 0, person.last_refereeing_year or 0, rule)


def get_ineligibility_category(reason: Message) -> Message:
    """Return `reason` without the titles or the year of one person, so that reasons can be counted."""
    return _CATEGORY_BY_REASON_TEMPLATE.get(reason.template, reason)


def _evaluate_activity(
    supervision_year: int, refereeing_year: int, rule: EligibilityRule
) -> tuple[bool, Message]:
    """Evaluate a person without titles by the latest year of each role, which is 0 if there is none."""
    first_year = date.today().year - rule.max_years_since_supervision
    if supervision_year >= first_year:
        return True, Message("Supervised a thesis in {year}", year=supervision_year)
    if refereeing_year >= first_year:
        return True, Message("Refereed a thesis in {year}", year=refereeing_year)
    if refereeing_year > supervision_year:
        return False, Message("No titles are known; last refereed in {year}", year=refereeing_year)
    if supervision_year:
        return False, Message("No titles are known; last supervised in {year}", year=supervision_year)
    return False, Message("No titles are known, and no supervised thesis")


@lru_cache(maxsize=4096)
def _evaluate_titles(titles: str, rule: EligibilityRule) -> tuple[bool, Message]:
    ranks = parse_academic_ranks(titles)
    if ranks.intersection(rule.qualifying_ranks) or any(
        title.casefold() in titles.casefold() for title in rule.qualifying_titles if title
    ):
        return True, Message("Qualified by title: {titles}", titles=titles)
    if AcademicRank.RETIRED in ranks:
        return False, Message("Retired: {titles}", titles=titles)
    return False, Message("No qualifying title: {titles}", titles=titles)
