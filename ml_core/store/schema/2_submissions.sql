-- Submissions are stored separately from the pool. Rows reference the entry that was originally selected,
-- which is resolved to a reviewer on reading, so that merging and unmerging entries changes no row.

CREATE TABLE submission (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    -- Identifies the submission in a backup, even after its id has changed.
    token TEXT NOT NULL DEFAULT (hex(randomblob(12))),
    period TEXT NOT NULL,
    notes TEXT NOT NULL DEFAULT '',
    confirmed_on TEXT,
    -- Why the last proposal left a seat empty, as JSON.
    problem TEXT NOT NULL DEFAULT 'null',
    record TEXT NOT NULL
);
CREATE INDEX submission_period ON submission (period);

-- The last record from the registration list and from the PDF, so that a reimport keeps the user's edits.
CREATE TABLE submission_origin (
    thesis TEXT NOT NULL REFERENCES submission (id) ON DELETE CASCADE ON UPDATE CASCADE,
    origin TEXT NOT NULL,
    id TEXT NOT NULL,
    record TEXT NOT NULL,
    PRIMARY KEY (thesis, origin)
);

CREATE TABLE shortlisted (
    thesis TEXT NOT NULL REFERENCES submission (id) ON DELETE CASCADE ON UPDATE CASCADE,
    position INTEGER NOT NULL,
    entry INTEGER NOT NULL REFERENCES entry ON DELETE CASCADE,
    note TEXT NOT NULL,
    PRIMARY KEY (thesis, position)
) WITHOUT ROWID;

CREATE TABLE seat (
    thesis TEXT NOT NULL REFERENCES submission (id) ON DELETE CASCADE ON UPDATE CASCADE,
    kind TEXT NOT NULL CHECK (kind IN ('member', 'substitute', 'barred', 'declined')),
    position INTEGER NOT NULL,
    entry INTEGER NOT NULL REFERENCES entry ON DELETE CASCADE,
    fit REAL NOT NULL,
    pinned INTEGER NOT NULL,
    PRIMARY KEY (thesis, kind, position)
) WITHOUT ROWID;

-- The other person is a name, because students are not in the pool.
CREATE TABLE standing_conflict (
    key INTEGER PRIMARY KEY,
    entry INTEGER NOT NULL REFERENCES entry ON DELETE CASCADE,
    other TEXT NOT NULL,
    note TEXT NOT NULL
);

-- `ground` identifies evidence that the user dismissed. If `thesis` is NULL, it applies to all submissions.
CREATE TABLE dismissal (
    entry INTEGER NOT NULL REFERENCES entry ON DELETE CASCADE,
    ground TEXT NOT NULL,
    thesis TEXT REFERENCES submission (id) ON DELETE CASCADE ON UPDATE CASCADE
);
CREATE INDEX dismissal_thesis ON dismissal (thesis);
