"""The roles that a clause can have in the GCRF's graph."""

#: The vertical chain runs through the clause's first slot.
OPEN = -1
#: The vertical chain passes the clause by. A role of 0 or more is an overt pronoun in `CONCRETE`.
SKIPPED = -2
