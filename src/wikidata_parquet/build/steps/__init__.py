"""The work of each rule, in a module of the rule's name, and what those modules share."""
