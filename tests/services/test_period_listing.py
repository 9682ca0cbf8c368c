from ml_core.services.boards import confirm_boards, propose_boards
from ml_core.services.period_listing import load_period_listing
from ml_core.services.submissions import move_submissions


def test_load_period_listing_prefers_period_of_requested_submission(demo, period):
    assert move_submissions(demo, ["sample-01", "sample-02"], "October").submissions_changed
    listing = load_period_listing(demo, period, "sample-02")
    assert (listing.period, len(listing.rows)) == ("October", 2)
    assert load_period_listing(demo, "October").period == "October"
    assert load_period_listing(demo, "unknown").period == period


def test_load_period_listing_counts_confirmed_and_total_seats(demo, period):
    propose_boards(demo, period)
    confirm_boards(demo, ["sample-01"])
    workloads = load_period_listing(demo, period).workloads
    total_counts = [workload.total_seat_count for workload in workloads]
    assert total_counts == sorted(total_counts, reverse=True)
    assert (sum(total_counts), sum(workload.confirmed_seat_count for workload in workloads)) == (24, 2)
