-- What is a subclass of what. Deprecated statements never count, and outranked ones may.

-- A merged id counts as a subclass of its target, so that statements with it are found.
CREATE VIEW internal.class_edges AS
FROM internal.subclass_of UNION ALL SELECT _id, _target, true FROM internal.redirects;

CREATE MACRO internal.class_tree(roots, only_truthy) AS TABLE
WITH RECURSIVE
    _edges AS MATERIALIZED (SELECT _id, _class FROM internal.class_edges WHERE _truthy OR NOT only_truthy),
    _found(_member) AS (SELECT unnest(roots) UNION SELECT _id FROM _edges JOIN _found ON _class = _member)
-- DuckDB expects billions of rows from a recursion, and would build its hash table on all instances in their place.
SELECT unnest(list(_member)) AS _member FROM _found;
