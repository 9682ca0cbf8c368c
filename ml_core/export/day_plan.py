"""Write the day plan, a public notice of who is examined when, where and by whom."""

import io
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from xml.sax.saxutils import escape

from ml_core.common.messages import Message
from ml_core.common.translation import load_translations
from ml_core.domain.timetable import format_time, get_room_sort_key
from ml_core.export.columns import format_document_date
from ml_core.export.output_files import write_export_file
from ml_core.export.sanitization import to_single_line
from ml_core.export.tables import ExportTable
from ml_core.export.timetable_entries import TimetableEntry

_MAX_TEXT_LENGTH = 600


def build_day_plan_table(
    entries: Sequence[TimetableEntry], language: str, *, include_titles: bool = False
) -> ExportTable:
    """Return one row per entry, sorted by day, room and time."""
    headers = [
        Message("Date"),
        Message("Room"),
        Message("Start time"),
        Message("End time"),
        Message("Student"),
        Message("Examiners"),
        *([Message("Title")] if include_titles else []),
    ]
    translations = load_translations(language)
    return ExportTable(
        [header.format_text(translations) for header in headers],
        [
            [
                entry.slot.day,
                entry.slot.room,
                format_time(entry.slot.start),
                format_time(entry.slot.end),
                entry.student,
                _format_attendees(entry),
                *([entry.title] if include_titles else []),
            ]
            for entry in _sort_entries(entries)
        ],
    )


def write_day_plan_pdf(
    path: Path, entries: Sequence[TimetableEntry], language: str, *, include_titles: bool = False
) -> None:
    """Start a page for each day, with one table per room. `entries` must not be empty."""
    from reportlab.lib.colors import HexColor
    from reportlab.lib.pagesizes import A4
    from reportlab.lib.styles import ParagraphStyle
    from reportlab.lib.units import mm
    from reportlab.platypus import PageBreak, Paragraph, SimpleDocTemplate, Table

    from ml_core.export.pdf_fonts import BOLD_FONT, REGULAR_FONT, register_fonts

    register_fonts()
    translations = load_translations(language)
    text_style = ParagraphStyle("text", fontName=REGULAR_FONT, fontSize=10, leading=13)
    bold_style = ParagraphStyle("bold", text_style, fontName=BOLD_FONT)
    room_style = ParagraphStyle("room", bold_style, fontSize=13, leading=16, spaceBefore=14, keepWithNext=1)
    title_style = ParagraphStyle("title", bold_style, fontSize=18, leading=22)
    table_style = [
        ("VALIGN", (0, 0), (-1, -1), "TOP"),
        ("LEFTPADDING", (0, 0), (-1, -1), 0),
        ("LINEBELOW", (0, 0), (-1, -1), 0.4, HexColor("#c5ccd8")),
    ]

    def build_paragraph(text: str, style: ParagraphStyle = text_style) -> Paragraph:
        return Paragraph(escape(to_single_line(text)[:_MAX_TEXT_LENGTH]), style)

    story = []
    for day, day_entries in groupby(_sort_entries(entries), lambda entry: entry.slot.day):
        day_text = format_document_date(day, language)
        heading = Message("Examinations on {day}", day=day_text)
        story.append(build_paragraph(heading.format_text(translations), title_style))
        for room, room_entries in groupby(day_entries, lambda entry: entry.slot.room):
            rows = [
                [
                    build_paragraph(f"{format_time(entry.slot.start)}–{format_time(entry.slot.end)}"),
                    [
                        build_paragraph(entry.student, bold_style),
                        build_paragraph(entry.title if include_titles else ""),
                    ],
                    build_paragraph(_format_attendees(entry)),
                ]
                for entry in room_entries
            ]
            room_name = room or Message("No room").format_text(translations)
            story += [
                # A day may take several pages, which are posted separately.
                build_paragraph(f"{room_name} · {day_text}", room_style),
                Table(rows, [30 * mm, 70 * mm, 70 * mm], style=table_style, splitInRow=1),
            ]
        story.append(PageBreak())

    buffer = io.BytesIO()
    margins = dict.fromkeys(("leftMargin", "rightMargin", "topMargin", "bottomMargin"), 18 * mm)
    title = Message("Day plan").format_text(translations)
    SimpleDocTemplate(buffer, pagesize=A4, title=title, author="", lang=language, **margins).build(story[:-1])
    with write_export_file(path) as temporary_path:
        temporary_path.write_bytes(buffer.getvalue())


def _sort_entries(entries: Sequence[TimetableEntry]) -> list[TimetableEntry]:
    return sorted(
        entries, key=lambda entry: (entry.slot.day, get_room_sort_key(entry.slot.room), entry.slot.start)
    )


def _format_attendees(entry: TimetableEntry) -> str:
    return "; ".join(attendee.name for attendee in entry.attendees)
