"""The Query Service's graph: how it is declared, and which rows of a release give its triples."""
