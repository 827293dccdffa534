"""What each piece of evidence is worth. A candidate's points are those of its name plus those of each hint."""

# Names
SAME_NAME = 8
SAME_BUT_FOR_DOTS = 6
SAME_INITIALS = 6  # "D. Adams" says little more for an entity of just that name than for Douglas Adams
ONE_TYPO = 5
INITIALS_FIT = 5
INITIALS_FIT_IN_PART = 4  # one of the two has middle names that the other lacks
WEAK_NAME = 3  # it takes a hint to be sure
OTHER_NAME = -7  # of an entity that has the row's identifier

OTHER_LANGUAGE = -3
SHORT_IN_OTHER_LANGUAGE = WEAK_NAME - SAME_NAME  # Any three letters are a name in some language.
OTHER_WORD_ORDER = -3
LACKS_TYPED_ACCENT = -2
TYPO_IS_A_NAME = -2  # Maria is less likely a mistyped Mario
WITHOUT_BRACKETS = WEAK_NAME - SAME_NAME

# Hints. One that an entity has no statement for counts nothing.
SAME_IDENTIFIER = 10
SAME_DAY = 4
SAME_YEAR = 3
SAME_VALUE = 2
NEARLY_SAME_TIME = -2  # sources often differ by a year
IDENTIFIER_OF_ANOTHER = -5
OTHER_VALUE = -6
OTHER_TIME = -8
OTHER_IDENTIFIER = -8

# The decision
LEAST_FOR_CANDIDATE = 3
LEAST_FOR_MATCH = 4
LEAST_LEAD = 2
