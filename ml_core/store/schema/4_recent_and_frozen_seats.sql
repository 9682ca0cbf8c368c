-- A submission whose `period` is '' is a recent search. `search_number` orders those by their last save.
ALTER TABLE submission ADD COLUMN search_number INTEGER NOT NULL DEFAULT 0;

-- A random number that changes with `record`, so that a cache can be validated from the index alone.
ALTER TABLE submission ADD COLUMN record_version INTEGER NOT NULL DEFAULT 0;
UPDATE submission SET record_version = random();
CREATE INDEX submission_version ON submission (period, id, record_version);

-- `frozen_level` is the fit level at confirmation, and NULL on other boards. `explanation` is JSON.
ALTER TABLE seat ADD COLUMN frozen_level TEXT;
ALTER TABLE seat ADD COLUMN explanation TEXT;

-- The thresholds are those of version 1.1.0, which confirmed the existing boards.
UPDATE seat
SET frozen_level = CASE WHEN round(fit, 2) >= 0.5 THEN 'strong' WHEN round(fit, 2) >= 0.38 THEN 'good' ELSE 'weak' END
WHERE kind IN ('member', 'substitute') AND thesis IN (SELECT id FROM submission WHERE confirmed_on IS NOT NULL);

-- Two flags of version 1.1.0 become conflict levels.
UPDATE value SET json = json_set(json, '$.same_unit', 'exclusion')
WHERE name = 'settings.conflicts' AND json_extract(json, '$.exclude_same_unit');
UPDATE value SET json = json_set(json, '$.supervisor_coauthor', 'exclusion')
WHERE name = 'settings.conflicts' AND json_extract(json, '$.exclude_coauthors_of_supervisor');
UPDATE value SET json = json_remove(json, '$.exclude_same_unit', '$.exclude_coauthors_of_supervisor')
WHERE name = 'settings.conflicts';
