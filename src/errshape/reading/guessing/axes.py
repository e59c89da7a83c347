"""What the words round a matrix say about which axis is the truth."""

import re
from collections.abc import Iterable, Sequence

from errshape.data.roles import AXIS_ROLES, NEUTRAL, name_key
from errshape.errors import InputError

# On an axis, "label" and "class" say nothing; "answer" and "output" do.
_ADJECTIVES = {"true", "actual", "presented", "predicted", "perceived", "reported"}
_FILLERS = NEUTRAL | {"the", "s", "model", "human", "subject", "participant", "given"}
_OTHER = {"truth": "response", "response": "truth"}
_PREFIXED = re.compile(r"(true|actual|truth|predicted|pred|response|resp)[\s_:.=-]+(.+)", re.I)
_AXES = {"row": "rows", "rows": "rows", "↓": "rows"} | dict.fromkeys(
    ("column", "columns", "col", "cols", "→"), "columns"
)
_LINKS = _FILLERS | {
    *("is", "are", "in", "on", "along", "and", "a", "classes", "categories"),
    *("show", "give", "represent", "indicate", "denote", "correspond", "refer", "to"),
    *("vs", "versus", "ground"),
}
_DIRECTION = re.compile(r"horizontal|vertical", re.I)
_EITHER = [("rows", "truth"), ("rows", "response")]

Clue = tuple[str, str]
"""What the rows are, and the words that say so."""


def names_axis(text: str) -> bool:
    """Whether a text speaks of the rows or the columns."""
    return not _AXES.keys().isdisjoint(_words(text))


def role_of(text: str) -> str | None:
    """``truth`` or ``response`` where a text is plainly the title of that axis."""
    words = [word for word in _words(text) if word not in _FILLERS]
    if words and words[0] in _ADJECTIVES and len(words) <= 2 and len(_roles_named(text)) == 1:
        return AXIS_ROLES[words[0]]
    return AXIS_ROLES.get(name_key(text)) or AXIS_ROLES.get("".join(words))


def without_prefix(labels: Sequence[str]) -> tuple[list[str], str]:
    """Labels such as ``Predicted cat`` without the word that most share, and that word."""
    found = [_PREFIXED.fullmatch(label) for label in labels]
    words = {match[1].lower() for match in found if match}
    if len(words) != 1 or 2 * sum(map(bool, found)) <= sum(map(bool, labels)):
        return list(labels), ""
    stripped = [match[2] if match else label for match, label in zip(found, labels, strict=True)]
    return stripped, words.pop()


def clues(texts: Iterable[str], axis: str | None) -> list[Clue]:
    """What some texts say of the rows. ``axis`` is the one that they stand beside, if any."""
    found = []
    for text in filter(None, texts):
        roles = _roles_named(text)
        axes = [_AXES[word] for word in _words(text) if word in _AXES]
        beside = "rows" if axis == "corner" else axis
        if roles and len(axes) == len(roles):  # "rows = actual, columns = predicted"
            said = _read_sentence(text, list(zip(axes, roles, strict=True)))
        elif roles and _DIRECTION.search(text):  # Rows run horizontally, and are listed vertically.
            said = _EITHER
        elif axis == "corner" and len(roles) == 2:  # "actual \ predicted"
            said = [("rows", roles[0])]
        elif beside and (role := role_of(text)):
            said = [(beside, role)]
        elif beside and len(roles) == 1 and (beside == "rows") == (roles[0] == "response"):
            # "Stimulus set A" over the columns is too little to turn a matrix, or to ignore.
            said = _EITHER
        else:
            said = []
        found += [(role if on == "rows" else _OTHER[role], text) for on, role in said]
    return found


def _read_sentence(text: str, pairs: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """The axes and roles that a sentence pairs, or both readings if it may mean something else.

    "Rows sum to 50 responses" does not say that the rows are responses.
    """
    words = _words(text)
    keys = [at for at, word in enumerate(words) if word in _AXES or word in AXIS_ROLES]
    # Two pairs are clear whatever stands before and after them.
    span = range(keys[0], keys[-1]) if len(pairs) > 1 else range(len(words))
    if all(at in keys or words[at] in _LINKS for at in span):
        return pairs
    usual = all((axis == "rows") == (role == "truth") for axis, role in pairs)
    amounts = not {"to", "per", "number", "sum", "sums", "total"}.isdisjoint(words)
    return pairs if usual and not (amounts and pairs == [("columns", "response")]) else _EITHER


def row_role(found: Sequence[Clue], option: str | None) -> tuple[str, str]:
    """What the rows are, and why."""
    roles = dict(found[::-1])
    if option is not None:
        against = roles.get(_OTHER[option])
        return option, "as `rows=` says" + (f", against its own '{against}'" if against else "")
    if len(roles) > 1:
        raise InputError(
            f"The words round the matrix ({', '.join(map(repr, dict.fromkeys(roles.values())))}) "
            "leave open whether the true classes are its rows or its columns. "
            "Give `rows='truth'` or `rows='response'`."
        )
    return next(((role, f"as '{text}' says") for role, text in roles.items()), ("truth", ""))


def _words(text: str) -> list[str]:
    text = re.sub(r"\b(horizontal|x)[ _-]?axis\b", "columns", text.casefold())
    text = re.sub(r"\b(vertical|y)[ _-]?axis\b", "rows", text)
    return re.findall(r"[^\W_]+|[↓→]", text)


def _roles_named(text: str) -> list[str]:
    """The roles that a text names, in order."""
    if name_key(text) in AXIS_ROLES:
        return [AXIS_ROLES[name_key(text)]]
    roles = [AXIS_ROLES[word] for word in _words(text) if word in AXIS_ROLES]
    return list(dict.fromkeys(roles))
