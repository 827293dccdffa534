"""Random queries in standard SPARQL about the made-up graph. Few variables are used, so that patterns meet."""

from sparql.world import DATATYPES, ITEMS

ENTITIES, VALUES = ["?a", "?b", "?c"], ["?u", "?v"]
LINKS = ["wdt:P31", "wdt:P279", "wdt:P17"]
CONSTANTS = [
    *(
        "0",
        "3",
        "-2.5",
        "1200.0",
        "1e1",
        "true",
        '""',
        '"1"',
        '"02"',
        '"e"',
        '"Alder"@en',
        '"Élan"@de',
        "wd:Q1",
        "wd:Q3",
    ),
    *('"1952-03-11T00:00:00Z"^^xsd:dateTime', "<https://example.org/a%7Cb>"),
]
UNARY = (
    "STR LANG DATATYPE STRLEN UCASE LCASE ABS FLOOR CEIL YEAR MONTH DAY isIRI isLiteral isNumeric MD5 ENCODE_FOR_URI"
)
BINARY = "CONCAT COALESCE CONTAINS STRSTARTS STRENDS STRBEFORE STRAFTER sameTerm"


class RandomQueries:
    def __init__(self, rng):
        self.pick, self.rng, self.made = rng.choice, rng, 0

    def one_of(self, *makers):
        return self.pick(makers)()

    def new(self):
        self.made += 1
        return f"?n{self.made}"

    def entity(self):
        return self.pick(ENTITIES) if self.rng.random() < 0.85 else f"wd:{self.pick(ITEMS[:-1])}"

    def variable(self):
        return self.pick(ENTITIES + VALUES * 2)

    def path(self, depth=2):
        if not depth:
            return self.pick(LINKS)
        inner = lambda: self.path(depth - 1)  # noqa: E731
        return self.one_of(
            inner,
            lambda: f"{inner()}/{inner()}",
            lambda: f"^({inner()})",
            lambda: f"({inner()})+",
            lambda: f"({inner()}|{inner()})+",
            lambda: f"{self.pick(LINKS)}/({inner()}){self.pick('*?')}",
        )

    def triples(self):
        pick, entity, value = self.pick, self.entity, self.pick(VALUES)
        first, second, node = pick(list(DATATYPES)), pick(list(DATATYPES)), pick(["?s", "?s", self.new()])
        of_entity = pick(["rdfs:label", "skos:altLabel", "schema:description", "wikibase:sitelinks"])
        of_statement = pick([f"ps:{first}", f"pq:{second}", "wikibase:rank", "a"])
        of_page = pick([f"schema:name {value}", "schema:isPartOf <https://en.wikipedia.org/>"])
        amount = f"[ wikibase:quantityAmount {value}; wikibase:quantityUnit ?c ]"
        return self.one_of(
            lambda: f"{entity()} {pick(LINKS)} {entity()}",
            lambda: f"{entity()} {pick(LINKS)} {entity()}",
            lambda: f"{entity()} {self.path()} {entity()}",
            lambda: f"{entity()} wdt:{first} {value}",
            lambda: f"{entity()} wdt:{pick(['P1082', 'P569', 'P1448', 'P214'])} {value}",
            lambda: f"{entity()} {of_entity} {value}",
            lambda: f"{entity()} p:{first} {node} . {node} {of_statement} {value}",
            lambda: f"?s {pick(['ps', 'pq'])}:{first} {value}",
            lambda: f"{node} prov:wasDerivedFrom ?r . ?r pr:{first} {value}",
            lambda: f"{entity()} p:P2048/{pick(['psv', 'psn'])}:P2048 {amount}",
            lambda: f"{entity()} p:P569/psv:P569/wikibase:{pick(['timePrecision', 'timeValue'])} {value}",
            lambda: f"?page schema:about {entity()}; {of_page}",
            lambda: f"?property wikibase:directClaim ?p . {entity()} ?p {value}",
            lambda: f"{entity()} a wdno:{first}",
        )

    def expression(self, depth=2):
        if not depth:
            return self.variable() if self.rng.random() < 0.65 else self.pick(CONSTANTS)
        inner = lambda: self.expression(self.rng.randrange(depth))  # noqa: E731
        return self.one_of(
            lambda: self.condition(depth),
            lambda: f"{self.pick(UNARY.split())}({inner()})",
            lambda: f"{self.pick(BINARY.split())}({inner()}, {inner()})",
            lambda: f"({inner()} {self.pick('+*')} {inner()})",
            lambda: f"({inner()} {self.pick('-/')} {self.pick(['2', '0', '0.5'])})",
            lambda: f"IF({self.condition(depth - 1)}, {inner()}, {inner()})",
            lambda: f"SUBSTR({inner()}, {self.rng.randint(1, 3)}, {self.rng.randint(0, 4)})",
            lambda: f'REPLACE({inner()}, "([el])", "[$1]", "i")',
            lambda: f"xsd:{self.pick(['integer', 'decimal', 'string'])}({inner()})",
        )

    def condition(self, depth=2):
        inner = lambda: self.expression(max(depth - 1, 0))  # noqa: E731
        makers = [
            lambda: f"({inner()} {self.pick(['=', '!=', '<', '>='])} {inner()})",
            lambda: f"{self.pick(['', '!'])}BOUND({self.variable()})",
            lambda: f'(LANG({self.pick(VALUES)}) = "{self.pick(["en", "de", ""])}")',
            lambda: f'LANGMATCHES(LANG({self.pick(VALUES)}), "de")',
            lambda: f"({self.variable()} {self.pick(['IN', 'NOT IN'])} (wd:Q1, wd:Q2, {self.pick(CONSTANTS)}))",
        ]
        if depth:
            makers.append(
                lambda: f"({self.condition(depth - 1)} {self.pick(['&&', '||', '||'])} !({self.condition(depth - 1)}))"
            )
        return self.one_of(*makers)

    def values(self):
        rows = (
            f"({self.pick(['wd:Q1', 'wd:Q2', 'wd:Q11', 'UNDEF'])} {self.pick([*CONSTANTS, 'UNDEF'])})" for _ in range(3)
        )
        return f"VALUES ({self.pick(ENTITIES)} {self.pick([*VALUES, '?w'])}) {{ {' '.join(rows)} }}"

    def group(self, depth=2):
        inner = lambda: self.group(depth - 1)  # noqa: E731
        makers = [
            self.triples,
            lambda: f"FILTER({self.condition()})",
            lambda: f"BIND({self.expression()} AS {self.new()})",
        ]
        if depth:
            exists = self.pick(["FILTER EXISTS", "FILTER NOT EXISTS"])
            makers += [
                self.values,
                inner,
                lambda: f"OPTIONAL {inner()}",
                lambda: f"OPTIONAL {inner()}",
                lambda: f"MINUS {inner()}",
                lambda: f"{inner()} UNION {inner()}",
                lambda: f"{exists} {{ {self.triples()} FILTER({self.condition(0)} || ?a != ?b) }}",
                lambda: f"{exists} {{ {self.triples()} }}",
                lambda: f"{{ {self.select(depth - 1)} }}",
            ]
        elements = [self.triples(), *(self.one_of(*makers) for _ in range(self.rng.randint(0, 1 + bool(depth))))]
        return f"{{ {' . '.join(elements)} }}"

    def select(self, depth=2):
        where, key, value = self.group(depth), self.pick(ENTITIES), self.pick(VALUES)
        counted = self.pick(["*", value, f"DISTINCT {value}"])
        amounts = f"{{ {where} ?a wdt:P1082 ?amount FILTER(isNumeric(?amount)) }}"
        total = f"{self.pick(['SUM', 'AVG', 'MIN', 'MAX'])}({self.pick(['', 'DISTINCT'])} ?amount)"
        return self.one_of(
            lambda: f"SELECT * {where}",
            lambda: f"SELECT * {where}",
            lambda: f"SELECT DISTINCT {key} {value} {where}",
            lambda: f"SELECT {key} (COUNT({counted}) AS {self.new()}) {where} GROUP BY {key}",
            lambda: f"SELECT {key} ({total} AS {self.new()}) {amounts} GROUP BY {key}",
            lambda: f"SELECT DISTINCT {key} {where} ORDER BY DESC({key}) LIMIT 3 OFFSET 1",
        )
