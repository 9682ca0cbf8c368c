-- One row for each import of files. `summary` and `journal` are zlib-compressed JSON.
CREATE TABLE import_history (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    -- Identifies the import in a backup.
    token TEXT NOT NULL DEFAULT (hex(randomblob(12))),
    imported_at TEXT NOT NULL,
    file_names TEXT NOT NULL,
    summary BLOB NOT NULL,
    journal BLOB NOT NULL
);

-- Rows of a synced source that a pool archive wrote and no sync has confirmed. Only those may be reverted.
CREATE TABLE archive_row (
    table_name TEXT NOT NULL,
    row_key INTEGER NOT NULL,
    import_key INTEGER NOT NULL,
    PRIMARY KEY (table_name, row_key, import_key)
) WITHOUT ROWID;

-- The tokens of automatic merges that the user split.
CREATE TABLE split_merge (token BLOB PRIMARY KEY) WITHOUT ROWID;

-- Works that the user deleted. Their rows stay, so that a sync recognises them.
CREATE TABLE deleted_work (pool_key INTEGER PRIMARY KEY);

-- Without it, the foreign key check would scan all entries for each entry that an undo deletes.
CREATE INDEX entry_merged_into ON entry (merged_into) WHERE merged_into IS NOT NULL;
