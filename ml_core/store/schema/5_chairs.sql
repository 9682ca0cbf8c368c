-- A proposed chair is a seat of the kind 'chair'. SQLite cannot alter a CHECK, so the table is rebuilt.
CREATE TABLE new_seat (
    thesis TEXT NOT NULL REFERENCES submission (id) ON DELETE CASCADE ON UPDATE CASCADE,
    kind TEXT NOT NULL CHECK (kind IN ('member', 'substitute', 'barred', 'declined', 'chair')),
    position INTEGER NOT NULL,
    entry INTEGER NOT NULL REFERENCES entry ON DELETE CASCADE,
    fit REAL NOT NULL,
    pinned INTEGER NOT NULL,
    frozen_level TEXT,
    explanation TEXT,
    PRIMARY KEY (thesis, kind, position)
) WITHOUT ROWID;
INSERT INTO new_seat SELECT thesis, kind, position, entry, fit, pinned, frozen_level, explanation FROM seat;
DROP TABLE seat;
ALTER TABLE new_seat RENAME TO seat;
