-- Terms, in the encoding of language/terms.py: how values become terms, and what terms are worth.
-- A macro is expanded by copying its arguments, so callers pass only columns and constants to one that repeats them.
-- `invoke` names a value that is used several times.

CREATE SCHEMA sparql;

-- IRIs

CREATE MACRO sparql.is_entity(text_) AS
starts_with(text_, 'http://www.wikidata.org/entity/') AND regexp_full_match(text_[32:], '[A-Z][0-9]+(-[FS][0-9]+)?');

CREATE MACRO sparql.iri(text_) AS if(sparql.is_entity(text_), text_[32:], '<' || text_);

CREATE MACRO sparql.escaped_iri(text_) AS
CASE
    WHEN regexp_matches(text_, '[\x00-\x20<>"{}|^`\\]') THEN array_to_string(list_transform(
        string_split(text_, ''),
        lambda _letter: if(regexp_matches(_letter, '[\x00-\x20<>"{}|^`\\]'), url_encode(_letter), _letter)
    ), '')
    ELSE text_
END;

CREATE MACRO sparql.entity_or_iri(text_) AS if(starts_with(text_, 'Q'), '', '<') || replace(text_, '|', '%7C');

-- A title, escaped as MediaWiki does it.
CREATE MACRO sparql.in_url(title) AS invoke(
    lambda _title: CASE WHEN contains(_title, '%2') OR contains(_title, '%3') OR contains(_title, '%4') THEN
        replace(replace(replace(replace(replace(replace(replace(replace(replace(replace(
            _title, '%3B', ';'), '%40', '@'), '%24', '$'), '%21', '!'), '%2A', '*'),
            '%28', '('), '%29', ')'), '%2C', ','), '%2F', '/'), '%3A', ':')
        ELSE _title
    END,
    url_encode(replace(title, ' ', '_'))
);

CREATE MACRO sparql.camel_case(text_) AS
array_to_string(list_transform(string_split(text_, '-'), lambda _word: upper(_word[1]) || _word[2:]), '');

-- Numbers are written without an exponent, a plus sign, or zeros that do not count.

CREATE MACRO sparql.amount(text_) AS
if(contains(text_, '.'), rtrim(rtrim(ltrim(text_, '+'), '0'), '.'), ltrim(text_, '+'));

CREATE MACRO sparql.without_exponent(sign_, digits, exponent) AS
sign_ || if(exponent < 0, '0.' || repeat('0', -exponent - 1) || digits, rpad(digits, exponent + 1, '0'));

CREATE MACRO sparql.digits(number_) AS invoke(
    lambda _digits: CASE
        WHEN ends_with(_digits, '.0') THEN if(_digits = '-0.0', '0', _digits[:-3])
        WHEN contains(_digits, 'e') THEN sparql.without_exponent(
            regexp_extract(_digits, '^-?'), translate(split_part(_digits, 'e', 1), '-.', ''), split_part(_digits, 'e', 2)::INTEGER
        )
        WHEN contains(_digits, 'n') THEN if(ends_with(_digits, 'nan'), 'NaN', upper(_digits))
        ELSE _digits
    END,
    number_::DOUBLE::VARCHAR
);

-- Decimals are computed as doubles. Fifteen digits drop the error of that, so that 0.1 + 0.2 is 0.3.
CREATE MACRO sparql.decimal(number_) AS
CASE
    WHEN number_ = trunc(number_) AND abs(number_) < 2 ^ 53 THEN number_
    WHEN isfinite(number_) THEN printf('%.15g', number_)::DOUBLE
END;

-- The digits of a sum count from its largest term.
CREATE MACRO sparql.decimal_sum(sum_, largest) AS
CASE
    WHEN sum_ = trunc(sum_) OR NOT isfinite(sum_) THEN sum_
    ELSE round(sum_, 14 - floor(log10(largest))::INTEGER)
END;

-- Times. The calendar repeats itself every 400 years, which brings any year within DuckDB's reach.

CREATE MACRO sparql.year_text(year_) AS if(year_ < 0, '-', '') || printf('%04d', abs(year_));

CREATE MACRO sparql.year_in_cycle(year_) AS 2000 + (year_ % 400 + 400) % 400;

CREATE MACRO sparql.date_in_cycle(year_, month_, day_) AS internal.gregorian_day(
    internal.first_of_month(sparql.year_in_cycle(year_), least(greatest(month_, 1), 12)), greatest(day_, 1)
);

-- A time in the year 0, which does not exist, is a string.
CREATE MACRO sparql.time_term(written, moment) AS
CASE
    WHEN moment['day'] BETWEEN 1 AND 28 AND moment['month'] BETWEEN 1 AND 12 AND moment['year'] > 0
        AND strlen(written) = 21 AND moment['calendar'] <> 'Q1985786'
    THEN 't' || written[2:]
    WHEN moment['year'] = 0 THEN '"' || written
    ELSE 't' || invoke(
        lambda _day, _year: coalesce(
            sparql.year_text(year(_day)) || strftime(_day, '-%m-%d'),
            sparql.year_text(_year) || strftime(sparql.date_in_cycle(_year, moment['month'], moment['day']), '-%m-%d')
        ),
        to_date(moment),
        coalesce(internal.written_year(moment), moment['year'])
    ) || written[-10:]
END;

-- These take the text of a time, such as -0752-04-13T00:00:00Z.
CREATE MACRO sparql.year(text_) AS try_cast(text_[:-17] AS BIGINT);

CREATE MACRO sparql.in_cycle(text_) AS try_cast(sparql.year_in_cycle(sparql.year(text_)) || text_[-16:-2] AS TIMESTAMP);

CREATE MACRO sparql.years_before_cycle(year_) AS year_ - sparql.year_in_cycle(year_);

CREATE MACRO sparql.seconds(text_) AS
CASE
    WHEN strlen(text_) = 20 THEN epoch_ms(try_cast(text_[:19] AS TIMESTAMP)) // 1000
    ELSE epoch_ms(sparql.in_cycle(text_)) // 1000 + sparql.years_before_cycle(sparql.year(text_)) // 400 * 146097 * 86400
END;

CREATE MACRO sparql.time_text(in_cycle, years_before) AS
sparql.year_text(year(in_cycle) + years_before) || strftime(in_cycle, '-%m-%dT%H:%M:%SZ');

-- As lenient as the Query Service: a plus sign, a month or day of 00, and no time of day.
CREATE MACRO sparql.read_time(text_) AS invoke(
    lambda _part: CASE WHEN _part['year'] <> '' AND _part['month'] <= '12' AND _part['day'] <= '31' THEN invoke(
        lambda _moment: sparql.time_text(_moment, sparql.years_before_cycle(_part['year']::BIGINT)),
        sparql.date_in_cycle(_part['year']::BIGINT, try_cast(_part['month'] AS BIGINT), try_cast(_part['day'] AS BIGINT))
        + try_cast(coalesce(nullif(_part['clock'], ''), '00:00') AS TIME)
        - coalesce(try_cast(ltrim(_part['zone'], '+') || ':00' AS INTERVAL), INTERVAL 0 SECONDS)
    ) END,
    regexp_extract(
        trim(text_),
        '^([+-]?\d{1,11})(?:-(\d\d)(?:-(\d\d)(?:T(\d\d:\d\d(?::\d\d)?)(?:\.\d+)?)?)?)?(?:Z|([+-]\d\d:\d\d))?$',
        ['year', 'month', 'day', 'clock', 'zone']
    )
);

-- Takes the term of an xsd:duration, such as P1Y2M3DT4H.
CREATE MACRO sparql.duration(term) AS invoke(
    lambda _parts: CASE WHEN _parts['whole'] <> '' THEN try(if(_parts['sign'] = '-', -1, 1) * (
        to_years(('0' || _parts['y'])::INTEGER) + to_months(('0' || _parts['m'])::INTEGER) + to_days(('0' || _parts['d'])::INTEGER)
        + to_hours(('0' || _parts['h'])::BIGINT) + to_minutes(('0' || _parts['min'])::BIGINT) + to_seconds(('0' || _parts['s'])::DOUBLE)
    )) END,
    regexp_extract(
        term,
        '^\^http://www.w3.org/2001/XMLSchema#(?:d|dayTimeD|yearMonthD)uration '
        || '((-?)P(?:(\d+)Y)?(?:(\d+)M)?(?:(\d+)D)?(?:T(?:(\d+)H)?(?:(\d+)M)?(?:([\d.]+)S)?)?)$',
        ['whole', 'sign', 'y', 'm', 'd', 'h', 'min', 's']
    )
);

CREATE MACRO sparql.later(text_, duration) AS invoke(
    lambda _later: sparql.time_text(_later, sparql.years_before_cycle(sparql.year(text_))),
    try(sparql.in_cycle(text_) + duration)
);

-- Strings

CREATE MACRO sparql.lower(text_) AS
lower(if(contains(text_, 'Σ') OR contains(text_, 'İ'), regexp_replace(replace(text_, 'İ', 'i̇'), '(\pL)Σ(\PL|$)', '\1ς\2', 'g'), text_));

-- From SPARQL's $1 and \$ to DuckDB's \1 and $. Two noncharacters hold the places of what was escaped.
CREATE MACRO sparql.replacement(text_) AS replace(replace(
    regexp_replace(replace(replace(replace(text_, '\\', chr(64976)), '\$', chr(64977)), '\', ''), '\$(\d)', '\\\1', 'g'),
    chr(64976), '\\'), chr(64977), '$');

-- Points

CREATE MACRO sparql.point_term(place) AS
'g' || if(on_earth(place), '', '<' || if(contains(place['globe'], ':'), '', 'http://www.wikidata.org/entity/') || place['globe'] || '> ')
|| 'Point(' || sparql.digits(place['longitude']) || ' ' || sparql.digits(place['latitude']) || ')';

-- Gives a struct like the column `coordinate`.
CREATE MACRO sparql.read_point(text_) AS invoke(
    lambda _point: {
        'latitude': try_cast(_point['latitude'] AS DOUBLE),
        'longitude': try_cast(_point['longitude'] AS DOUBLE),
        'globe': if(_point['globe'] IN ('', 'http://www.opengis.net/def/crs/OGC/1.3/CRS84'), 'Q2', sparql.iri(_point['globe']))
    },
    regexp_extract(text_, '(?i)^\s*(?:<([^>]*)>\s*)?Point\s*\(\s*([-+.\de]+)[\s,]+([-+.\de]+)\s*\)\s*$', ['globe', 'longitude', 'latitude'])
);

-- Value nodes. The fields are terms, in the order of declaration.py. What follows them only tells nodes apart.

CREATE MACRO sparql.field(node, number_) AS split_part(node, '|', number_ + 1);

CREATE MACRO sparql.time_node(written, moment) AS concat_ws(
    '|', '%Time', sparql.time_term(written, moment), 'i' || moment['precision'], 'i' || coalesce(moment['timezone'], 0),
    sparql.entity_or_iri(moment['calendar']), written, moment['before'], moment['after']
);

CREATE MACRO sparql.bound_term(text_) AS coalesce('d' || sparql.amount(text_), '');

CREATE MACRO sparql.quantity_node(written, measure) AS concat_ws(
    '|', '%Quantity', 'd' || sparql.amount(written), sparql.entity_or_iri(internal.written_unit(measure)),
    sparql.bound_term(measure['lower_bound_text']), sparql.bound_term(measure['upper_bound_text']),
    CASE WHEN measure['unit'] = '1' THEN 'without a unit' END
);

CREATE MACRO sparql.converted_field(node, number_, factor) AS
coalesce('d' || sparql.digits(internal.converted(try_cast(sparql.field(node, number_)[2:] AS DOUBLE), factor)), '');

CREATE MACRO sparql.normalised_node(node, factor, standard) AS
CASE WHEN sparql.field(node, 2) = standard THEN node ELSE concat_ws(
    '|', '%Quantity', sparql.converted_field(node, 1, factor), standard,
    sparql.converted_field(node, 3, factor), sparql.converted_field(node, 4, factor)
) END;

CREATE MACRO sparql.normalised(written, measure, factor, standard) AS invoke(
    lambda _node, _times, _to: sparql.normalised_node(_node, _times, _to), sparql.quantity_node(written, measure), factor, standard
);

CREATE MACRO sparql.coordinate_node(place) AS concat_ws(
    '|', '%Globecoordinate', 'f' || sparql.digits(place['latitude']), 'f' || sparql.digits(place['longitude']),
    'f' || sparql.digits(coalesce(place['precision'], 1 / 3600)), sparql.entity_or_iri(coalesce(place['globe'], 'Q2'))
);

-- Literals from their text. Each gives the canonical text, or null if the text is not of the type.

CREATE MACRO sparql.read_decimal(text_) AS
CASE WHEN regexp_full_match(trim(text_), '[+-]?(\d+\.?\d*|\.\d+)') THEN invoke(
    lambda _bare: if(starts_with(trim(text_), '-') AND _bare <> '0', '-', '') || _bare,
    regexp_replace(sparql.amount('0' || ltrim(trim(text_), '+-')), '^0+(\d)', '\1')
) END;

CREATE MACRO sparql.read_integer(text_) AS CASE WHEN NOT contains(text_, '.') THEN sparql.read_decimal(text_) END;

CREATE MACRO sparql.read_double(text_) AS
CASE WHEN regexp_full_match(trim(text_), '[+-]?((\d+\.?\d*|\.\d+)([eE][+-]?\d+)?|INF)|NaN') THEN sparql.digits(text_) END;

CREATE MACRO sparql.read_boolean(text_) AS
CASE WHEN text_ IN ('true', '1') THEN 'true' WHEN text_ IN ('false', '0') THEN 'false' END;

CREATE MACRO sparql.read_date(text_) AS sparql.read_time(regexp_replace(text_, '[+-]\d\d:\d\d$', ''))[:-11];
