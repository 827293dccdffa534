-- A term in each format, from its type (uri, bnode or literal), its text, and its language or datatype.

CREATE MACRO sparql.as_json(type_, text_, language_, datatype) AS
'{"type":"' || type_ || '","value":' || to_json(text_)::VARCHAR
|| concat(',"xml:lang":' || to_json(language_)::VARCHAR, ',"datatype":' || to_json(datatype)::VARCHAR, '}');

-- XML has no way to write most control characters.
CREATE MACRO sparql.in_xml(text_) AS regexp_replace(
    replace(replace(replace(replace(replace(text_, '&', '&amp;'), '<', '&lt;'), '>', '&gt;'), '"', '&quot;'), chr(13), '&#13;'),
    '[\x00-\x08\x0b\x0c\x0e-\x1f\x{fffe}\x{ffff}]', chr(65533), 'g'
);

CREATE MACRO sparql.as_xml(type_, text_, language_, datatype) AS
'<' || type_ || concat(' xml:lang="' || sparql.in_xml(language_) || '"', ' datatype="' || sparql.in_xml(datatype) || '"', '>')
|| sparql.in_xml(text_) || '</' || type_ || '>';

CREATE MACRO sparql.as_csv(type_, text_, language_, datatype) AS
CASE
    WHEN type_ = 'bnode' THEN '_:' || text_
    WHEN regexp_matches(text_, '[",\r\n]') THEN '"' || replace(text_, '"', '""') || '"'
    ELSE text_
END;

-- A string of JSON is also one of N-Triples.
CREATE MACRO sparql.as_ntriples(type_, text_, language_, datatype) AS
CASE type_
    WHEN 'uri' THEN '<' || sparql.escaped_iri(text_) || '>'
    WHEN 'bnode' THEN '_:' || text_
    WHEN 'literal' THEN to_json(text_)::VARCHAR || concat(
        '@' || regexp_replace(language_, '[^a-z0-9-]', '-', 'g'), '^^<' || sparql.escaped_iri(datatype) || '>'
    )
END;
