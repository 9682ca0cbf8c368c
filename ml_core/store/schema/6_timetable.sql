-- The slot that the solver gave to a submission. While the submission's record still has this day, start
-- and room, the fields in `movable_fields`, a JSON array, may change in the next run. All others are fixed.
CREATE TABLE proposed_slot (
    thesis TEXT PRIMARY KEY REFERENCES submission (id) ON DELETE CASCADE ON UPDATE CASCADE,
    day TEXT NOT NULL,
    start TEXT NOT NULL,
    room TEXT NOT NULL,
    movable_fields TEXT NOT NULL
) WITHOUT ROWID;

-- When a room is free or occupied, or a person is absent. `entry` is NULL for a room and for a person outside
-- the pool. A NULL day leaves the range open. Bit n of `weekdays` is weekday n from Monday; 0 is every day.
CREATE TABLE availability (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    kind TEXT NOT NULL CHECK (kind IN ('room_free', 'room_occupied', 'absence')),
    name TEXT NOT NULL,
    entry INTEGER REFERENCES entry ON DELETE CASCADE,
    first_day TEXT,
    last_day TEXT,
    weekdays INTEGER NOT NULL,
    start_minute INTEGER NOT NULL,
    end_minute INTEGER NOT NULL,
    is_from_calendar INTEGER NOT NULL
);
CREATE INDEX availability_entry ON availability (entry);
