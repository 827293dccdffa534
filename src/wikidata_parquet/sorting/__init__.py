"""Brings the rows of any declared table into order, in bounded memory: from chunks, through groups, to parts."""
