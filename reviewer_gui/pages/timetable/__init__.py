"""The Timetable page: times and rooms of the examinations."""
