"""What the sets, tables and columns mean, for dataset cards and the manual."""

SETS = {
    "main": "This is the main set: every entity that is not a scholarly work.",
    "scholarly": "This is the scholarly set: articles, theses and the like, by their `instance of` (P31).",
}

TABLES = {
    "labels": "The name of each entity, by language.",
    "descriptions": "The short description of each entity, by language.",
    "aliases": "The other names of each entity, by language.",
    "links": "The pages about each entity on Wikipedia and its sister sites, by site.",
    "entities": "One row for each item and property.",
    "claims": "One row for each statement, with its qualifiers and references.",
    "claims_labels": "The labels of every entity that the set's statements mention, by language.",
}

_ID = ("id", "string", "the entity, such as `Q42` or `P31`")
_TERM = [_ID, ("language", "string", "a Wikidata language code"), ("value", "string", "the text")]
_SNAK_LIST = "the columns from `property` to `hash`"

COLUMNS = {
    "labels": _TERM,
    "descriptions": _TERM,
    "aliases": _TERM,
    "claims_labels": _TERM,
    "links": [
        _ID,
        ("site", "string", "such as `enwiki`"),
        ("title", "string", "the page's title"),
        ("badges", "list of string", "items such as that of a featured article"),
    ],
    "entities": [
        _ID,
        ("type", "string", "`item` or `property`"),
        ("datatype", "string", "of a property's values"),
        ("pageid", "int64", "of the entity's wiki page"),
        ("ns", "int64", "that page's namespace"),
        ("title", "string", "that page's title"),
        ("lastrevid", "int64", "its last revision"),
        ("modified", "timestamp (ms, UTC)", "the time of that revision"),
    ],
    "claims": [
        _ID,
        ("property", "string", "such as `P31`"),
        ("value", "string", "the exact text of the id, string, amount or time; null for coordinates and no value"),
        ("value_type", "string", "the datavalue's type, or `unparsed` where `value` is the JSON of a broken one"),
        ("datatype", "string", "the property's, such as `external-id`"),
        ("snaktype", "string", "`value`, `somevalue` or `novalue`"),
        ("language", "string", "of a monolingual text"),
        (
            "quantity",
            "struct",
            "`amount`, `unit`, `lower_bound`, `upper_bound`, `lower_bound_text`, `upper_bound_text`",
        ),
        ("time", "struct", "`year`, `month`, `day`, `precision`, `calendar`, `timezone`, `before`, `after`"),
        ("coordinate", "struct", "`latitude`, `longitude`, `altitude`, `precision`, `globe`"),
        ("hash", "string", "of the snak, where the source has one"),
        ("rank", "string", "`preferred`, `normal` or `deprecated`"),
        ("truthy", "bool", "preferred, or normal where the entity has no preferred statement of the property"),
        ("position", "int32", "counts the entity's statements from 0, in the source's order"),
        ("statement_id", "string", "the statement's own id"),
        ("qualifiers", "list of struct", f"each with {_SNAK_LIST}"),
        ("refs", "list of struct", f"the references: a `hash`, and `snaks` with {_SNAK_LIST}"),
    ],
}
