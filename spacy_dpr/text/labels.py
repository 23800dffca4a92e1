"""The label inventory."""

PRONOUNS = ("我", "你", "他", "她", "它", "我们", "你们", "他们", "她们", "它们")
POSSESSIVES = tuple(f"{pronoun}的" for pronoun in PRONOUNS)
ABSTRACT = ("event", "previous_utterance", "generic", "existential", "pleonastic", "other")
CONCRETE = PRONOUNS + POSSESSIVES
LABELS = CONCRETE + ABSTRACT

#: The labels that can have a referent in the text.
THIRD_PERSON = tuple(label for label in CONCRETE if label[0] in "他她它")
#: Matches one that is written, in folded text, without its 的.
THIRD_PERSON_PATTERN = "(?<![其吉])(?:[他她它]们|[她它]|他(?!人|妈的))"

#: Gold whose place is known but whose pronoun is not.
UNNAMED = "?"
#: Gold such as `你?`: no pronoun is due, but that is who is meant.
OPTIONAL = frozenset(f"{label}?" for label in LABELS)

#: Matches a written pronoun or possessive in folded text.
OVERT_PATTERN = "(?:[我你他她它咱]们|[我你她它您]|他(?!人|妈))的?"


def base_label(label: str) -> str:
    """Return a gold label without the question mark that makes it optional."""
    return label[:-1] if label in OPTIONAL else label


def person_of(label: str) -> str:
    """Return who a label names. 他 and 他的 are one person, and so are 它 and `event`."""
    return "它" if label == "event" else label.removesuffix("的").removesuffix("自己")


def overt_label(written: str) -> str:
    """Return the label of a match of `OVERT_PATTERN`."""
    return written.replace("您", "你").replace("咱", "我")


def written_form(label: str, *, traditional: bool) -> str:
    """Return the text that restores a label. Abstract labels have none."""
    if label not in CONCRETE:
        return ""
    return label.replace("们", "們") if traditional else label
