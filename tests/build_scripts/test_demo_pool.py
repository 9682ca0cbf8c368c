from ml_core.common.paths import RESOURCE_DIRECTORY
from ml_core.sources.files import read_records, read_submissions

DEMO_DIRECTORY = RESOURCE_DIRECTORY / "demo"


def test_demo_pool_covers_all_faculties_with_fictional_people(store):
    table = read_records(DEMO_DIRECTORY / "pool.jsonl")
    store.add_records(table.rows, "demo")
    reviewers = store.get_reviewers().values()
    eligible_people = [reviewer.person for reviewer in reviewers if reviewer.eligible]
    assert not table.row_errors
    assert 64 <= len(eligible_people) < len(reviewers)
    assert len({person.faculty for person in eligible_people}) == 8
    # A misspelled name in a work would have become a person without an address.
    assert all(reviewer.person.email.endswith(".example") for reviewer in reviewers)
    samples = read_submissions(DEMO_DIRECTORY / "samples.jsonl").rows
    assert [len(store.find_reviewer_keys(sample.supervisors[0])) for sample in samples] == [1] * 12
