"""SPARQL on a release: the language, the graph, and the compiler from one to SQL over the other."""
