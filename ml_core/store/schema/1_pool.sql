-- Source records are stored separately from the user's overrides, so that a sync cannot revert an override.

CREATE TABLE value (name TEXT PRIMARY KEY, json TEXT NOT NULL) WITHOUT ROWID;

-- One row for each person that entity resolution distinguished at import.
CREATE TABLE entry (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL,
    -- Titles from a name on a work, and the year of that work.
    titles TEXT NOT NULL DEFAULT '',
    titles_year INTEGER NOT NULL DEFAULT 0,
    orcid TEXT NOT NULL DEFAULT '',
    -- 0 for external authors, who occur only on synced publications.
    listed INTEGER NOT NULL DEFAULT 0,
    -- 1 if an imported file names the person.
    filed INTEGER NOT NULL DEFAULT 0,
    merged_into INTEGER REFERENCES entry,
    removed INTEGER NOT NULL DEFAULT 0,
    -- The overridden fields of `Person`, as JSON.
    edits TEXT NOT NULL DEFAULT '{}',
    note TEXT NOT NULL DEFAULT ''
);
CREATE INDEX entry_listed ON entry (listed) WHERE listed;
CREATE INDEX entry_orcid ON entry (orcid) WHERE orcid != '';

CREATE TABLE spelling (
    words TEXT NOT NULL,
    entry INTEGER NOT NULL REFERENCES entry,
    name TEXT NOT NULL,
    family TEXT NOT NULL,
    PRIMARY KEY (words, entry, name)
) WITHOUT ROWID;
CREATE INDEX spelling_entry ON spelling (entry);
CREATE INDEX spelling_family ON spelling (family);

-- `scope` is the namespace of `id`: the name of a synced source, or '' for all imported files.
CREATE TABLE description (
    key INTEGER PRIMARY KEY,
    entry INTEGER NOT NULL REFERENCES entry,
    scope TEXT NOT NULL,
    source TEXT NOT NULL,
    id TEXT NOT NULL,
    email TEXT NOT NULL,
    digest BLOB NOT NULL,
    gone INTEGER NOT NULL DEFAULT 0,
    record TEXT NOT NULL
);
CREATE INDEX description_entry ON description (entry);
CREATE INDEX description_id ON description (scope, id);
CREATE INDEX description_email ON description (email);
CREATE INDEX description_digest ON description (digest);

-- Each source's version of a work. Versions of the same work share a `pool_key`.
CREATE TABLE work (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    pool_key INTEGER,
    scope TEXT NOT NULL,
    source TEXT NOT NULL,
    id TEXT NOT NULL,
    doi TEXT NOT NULL,
    title_digest BLOB NOT NULL,
    digest BLOB NOT NULL,
    year INTEGER,
    record TEXT NOT NULL
);
CREATE INDEX work_pool_key ON work (pool_key);
CREATE INDEX work_id ON work (scope, id);
CREATE INDEX work_doi ON work (doi) WHERE doi != '';
CREATE INDEX work_title ON work (title_digest);
CREATE INDEX work_digest ON work (digest);
CREATE INDEX work_year ON work (year);

CREATE TABLE link (
    work INTEGER NOT NULL REFERENCES work ON DELETE CASCADE,
    position INTEGER NOT NULL,
    entry INTEGER NOT NULL REFERENCES entry,
    role TEXT NOT NULL,
    PRIMARY KEY (work, position)
) WITHOUT ROWID;
CREATE INDEX link_entry ON link (entry, role);

-- Works that the user unassigned from `entry`, and reassigned to `heir` unless it is NULL.
CREATE TABLE disowned (
    pool_key INTEGER NOT NULL,
    entry INTEGER NOT NULL REFERENCES entry,
    heir INTEGER REFERENCES entry,
    PRIMARY KEY (pool_key, entry)
) WITHOUT ROWID;

-- Pairs of entries that the user marked as distinct people.
CREATE TABLE apart (
    low INTEGER NOT NULL REFERENCES entry,
    high INTEGER NOT NULL REFERENCES entry,
    PRIMARY KEY (low, high)
) WITHOUT ROWID;

CREATE TABLE leave (
    entry INTEGER NOT NULL REFERENCES entry,
    first_day TEXT NOT NULL,
    last_day TEXT NOT NULL,
    PRIMARY KEY (entry, first_day, last_day)
) WITHOUT ROWID;
