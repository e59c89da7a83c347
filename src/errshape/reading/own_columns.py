"""``keep``: the user's own columns, which travel with the trials and play no role."""

from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase

from errshape.data import listed
from errshape.data.roles import name_key
from errshape.data.trials import OWN
from errshape.errors import InputError, option
from errshape.reading.options import Options
from errshape.reading.parsed_input import ParsedInput

CATEGORY = OWN + "category"


def own_columns(names: Sequence[str], taken: Collection[int], options: Options) -> dict[str, int]:
    """The columns to keep, each under ``own:NAME``. Only a full name keeps one that has a role."""
    kept: dict[str, int] = {}
    for at, name in enumerate(names):
        named = any(_is_called(name, wanted) for wanted in options.keep)
        usual = name.startswith(OWN) or name_key(name) == "category"
        if name and (named or (at not in taken and (usual or _fits(name, options.keep)))):
            role = CATEGORY if name_key(name) == "category" else OWN + name.removeprefix(OWN)
            kept.setdefault(role, at)
    return kept


def check_kept(parts: Sequence[ParsedInput], options: Options) -> list[str]:
    """Give a column one spelling in all inputs, and refuse a name that none of them has."""
    spelling: dict[str, str] = {}
    for parsed in parts:
        for role in [role for role in parsed.columns if role.startswith(OWN)]:
            common = spelling.setdefault(role.casefold(), role)
            if common not in parsed.columns:
                parsed.columns[common] = parsed.columns.pop(role)
    names = [role.removeprefix(OWN) for role in spelling.values()]
    for wanted in options.keep:
        if wanted != "*" and not any(_is_called(n, wanted) or _fits(n, [wanted]) for n in names):
            parsed = max(parts, key=lambda parsed: bool(parsed.header))
            has = f"has the columns {listed(parsed.header, 40)}" if parsed.header else "is a matrix"
            raise InputError(f"{option('keep', wanted)} matches no column. {parsed.place} {has}.")
    return []


def _is_called(name: str, wanted: str) -> bool:
    is_pattern = "*" in wanted or "?" in wanted
    return name == wanted or (not is_pattern and name_key(name) == name_key(wanted) != "")


def _fits(name: str, patterns: Sequence[str]) -> bool:
    return any(fnmatchcase(name.casefold(), pattern.casefold()) for pattern in patterns)
