-- What a single value means. The rules are those of the Query Service.
-- Inner columns start with an underscore, or they would hide those of the caller.

-- Times. A year is astronomical, so 1 BCE is the year 0. A decade or a coarser time has neither a year nor a date.

CREATE MACRO internal.written_year(moment) AS
CASE WHEN moment['precision'] >= 9 THEN nullif(moment['year'], 0) + (moment['year'] < 0)::INTEGER END;

CREATE MACRO internal.first_of_month(year_, month_) AS try(make_date(year_, month_, 1));

CREATE MACRO internal.gregorian_day(first_day, day_) AS least(first_day + (day_ - 1)::INTEGER, last_day(first_day));

-- Days are counted from March 1 of 4801 BCE, so that a leap day ends its year.
CREATE MACRO internal.julian_day(year_, month_, day_) AS
DATE '1970-01-01' + (
    1461 * (year_ + 4800 - (month_ < 3)::INTEGER) // 4 + (153 * ((month_ + 9) % 12) + 2) // 5 + day_ - 2472671
)::INTEGER;

CREATE MACRO internal.date_in_calendar(is_julian, year_, month_, day_) AS
CASE
    WHEN abs(year_) > 262000 THEN NULL  -- Polars has no such dates
    WHEN is_julian AND year_ >= -4712 THEN internal.julian_day(year_, month_, day_)
    WHEN year_ IS NOT NULL THEN internal.gregorian_day(internal.first_of_month(year_, month_), day_)
END;

CREATE MACRO internal.is_julian_day(moment) AS moment['precision'] >= 11 AND moment['calendar'] = 'Q1985786';

CREATE MACRO to_date(moment) AS
internal.date_in_calendar(
    internal.is_julian_day(moment),
    internal.written_year(moment),
    least(greatest(moment['month'], 1), 12)::BIGINT,
    greatest(moment['day'], 1)::BIGINT
);

CREATE MACRO to_year(moment) AS
CASE WHEN internal.is_julian_day(moment) THEN year(to_date(moment)) ELSE internal.written_year(moment) END;

-- A time of any precision, as a number of years that puts it in order among others.
CREATE MACRO internal.in_years(moment) AS
coalesce(1970 + (to_date(moment) - DATE '1970-01-01') / 365.2425, moment['year']);

-- Quantities. A unit that has no conversion, such as a currency, is its own standard. The unit 1 is Q199.

CREATE MACRO internal.written_unit(measure) AS coalesce(nullif(measure['unit'], '1'), 'Q199');

CREATE MACRO internal.factor(unit_) AS coalesce((SELECT any_value(_factor) FROM internal.units WHERE _unit = unit_), 1);

-- Fifteen digits drop the error of the multiplication, so that 178 cm are exactly 1.78 m.
CREATE MACRO internal.converted(amount, factor) AS
CASE WHEN factor = 1 THEN amount ELSE printf('%.15g', amount * factor)::DOUBLE END;

CREATE MACRO standard_amount(measure) AS internal.converted(measure['amount'], internal.factor(measure['unit']));

CREATE MACRO standard_unit(measure) AS
CASE WHEN measure['amount'] IS NOT NULL THEN coalesce(
    (SELECT any_value(_standard) FROM internal.units WHERE _unit = measure['unit']), internal.written_unit(measure)
) END;

-- Coordinates.

CREATE MACRO on_earth(place) AS
CASE WHEN place['latitude'] IS NOT NULL THEN coalesce(place['globe'], 'Q2') = 'Q2' END;

CREATE MACRO to_point(place) AS
CASE WHEN on_earth(place) THEN {'longitude': place['longitude'], 'latitude': place['latitude']} END;

-- On a sphere of the Earth's mean radius.
CREATE MACRO distance_km
(place, latitude_, longitude_) AS CASE WHEN on_earth(place) AND latitude_ + longitude_ IS NOT NULL THEN
    2 * 6371 * asin(sqrt(least(1,
        sin(radians(place['latitude'] - latitude_) / 2) ^ 2
        + cos(radians(place['latitude'])) * cos(radians(latitude_)) * sin(radians(place['longitude'] - longitude_) / 2) ^ 2
    )))
END,
(place, other) AS CASE WHEN on_earth(other) THEN distance_km(place, other['latitude'], other['longitude']) END;

-- Entities. An id that was merged stands for its target.

CREATE MACRO resolve(entity) AS
coalesce((SELECT any_value(_target) FROM (SELECT unnest([entity]) AS _asked) JOIN internal.redirects ON _id = _asked), entity);

-- These entities, and every id that was merged into one of them.
CREATE MACRO internal.with_merged(entities) AS TABLE
SELECT unnest(entities) AS _id UNION SELECT _id FROM internal.redirects WHERE _target IN (SELECT unnest(entities));

-- One value of several. A statement has ended if it has an end time that is unknown or past.

CREATE MACRO internal.ends(property_, snaktype_, moment) AS
property_ = 'P582' AND snaktype_ IS DISTINCT FROM 'novalue' AND NOT coalesce(
    moment['precision'] >= 9 AND internal.in_years(moment) > 1970 + (internal.today() - DATE '1970-01-01') / 365.2425, false
);

CREATE MACRO internal.since(property_, moment) AS CASE WHEN property_ IN ('P585', 'P580') THEN internal.in_years(moment) END;

-- The statement with the least preference is taken. Nulls sort last.
CREATE MACRO internal.preference(languages, language_, place, has_ended, since, position_) AS
(list_position(languages, lower(language_)), NOT on_earth(place), coalesce(has_ended, false), -since, position_);
