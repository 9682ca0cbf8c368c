"""Freeze the fits, levels and evidence of a confirmed board, and apply them to suggestions."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from ml_core.domain.board import Board, Seat, SeatExplanation
from ml_core.domain.fit_levels import classify_fit
from ml_core.domain.records import Suggestion


def update_frozen_state(stored_board: Board, board: Board) -> Board:
    """Return `board`, which replaces `stored_board`, with frozen seats if and only if it is confirmed."""
    if not board.confirmed_on:
        return _map_seats(
            board,
            lambda seat: replace(seat, frozen_level=None, explanation=None) if seat.frozen_level else seat,
        )
    return _map_seats(restore_frozen_seats(stored_board, board), _freeze_seat)


def _freeze_seat(seat: Seat) -> Seat:
    if seat.frozen_level:
        return seat
    is_current = seat.explanation is not None and seat.explanation.fit == seat.fit
    return replace(
        seat, frozen_level=classify_fit(seat.fit), explanation=seat.explanation if is_current else None
    )


def restore_frozen_seats(stored_board: Board, board: Board) -> Board:
    """Return `board` with the values of each seat that is frozen in `stored_board`, except `pinned`."""
    frozen_seats = _get_frozen_seats(stored_board)
    return _map_seats(
        board, lambda seat: replace(frozen_seats.get(seat.reviewer_key, seat), pinned=seat.pinned)
    )


def record_suggestions(board: Board, suggestions: Iterable[Suggestion]) -> Board:
    """Return `board` with the fit and evidence of `suggestions` in its seats that are not frozen."""
    suggestions_by_key = {suggestion.reviewer.key: suggestion for suggestion in suggestions}

    def record_suggestion(seat: Seat) -> Seat:
        suggestion = suggestions_by_key.get(seat.reviewer_key)
        if seat.frozen_level or suggestion is None:
            return seat
        return replace(seat, fit=suggestion.fit, explanation=create_explanation(suggestion))

    return _map_seats(board, record_suggestion)


def create_explanation(suggestion: Suggestion) -> SeatExplanation:
    """Return the part of `suggestion` that is stored with a seat."""
    return SeatExplanation(
        suggestion.fit, suggestion.evidence, suggestion.snippet, suggestion.highlight_terms
    )


def apply_frozen_seats(board: Board, suggestions: Iterable[Suggestion]) -> list[Suggestion]:
    """Return `suggestions`, with the frozen values for reviewers who have a frozen seat on `board`."""
    frozen_seats = _get_frozen_seats(board)
    results = []
    for suggestion in suggestions:
        seat = frozen_seats.get(suggestion.reviewer.key)
        if seat and seat.frozen_level:
            explanation = seat.explanation or create_explanation(suggestion)
            suggestion = replace(
                suggestion,
                fit=seat.fit,
                fit_level=seat.frozen_level,
                evidence=explanation.evidence,
                snippet=explanation.snippet,
                highlight_terms=explanation.highlight_terms,
            )
        results.append(suggestion)
    return results


def _get_frozen_seats(board: Board) -> dict[int, Seat]:
    return {seat.reviewer_key: seat for seat in board.seats if seat.frozen_level}


def _map_seats(board: Board, transform: Callable[[Seat], Seat]) -> Board:
    return replace(
        board,
        members=tuple(map(transform, board.members)),
        substitutes=tuple(map(transform, board.substitutes)),
    )
