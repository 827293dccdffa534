"""An endpoint of the SPARQL 1.1 Protocol, for one release."""
