"""Split bylines such as `By Ann Lee and Bo Chan, AP` and citation-style lists such as `Lee, A., Chan, B.`."""

import re
from collections import Counter
from collections.abc import Set

import pandas as pd

from authorlab.utils.errors import UserError

CONJUNCTION = re.compile(r",?\s+(?:and|und|et|with)\s+|,?\s*&\s*|\s*\|\s*|\s+[/+]\s+", re.IGNORECASE)
BYLINE_HINT = r"(?i)[,&|/+]| (?:and|und|et|with) |^by "
BYLINE_AFFIXES = re.compile(r"(?i)^by |,? et al\.?$")
DOTTED_INITIALS = r"(?:[^\W\d_]\.[ -]?|[A-Z][a-z]\.(?=[A-Z])|[A-Z]-)+"  # A.B., G.-H., Yu.A., J-P.
NAME_SUFFIX = r"(?i:[js]r\.?|i{2,3}|iv|ph\.? ?d\.?|m\.?d\.?|esq\.?)"
NAME_PARTICLE = r"(?:(?:van|von|der?|den|del|della|d[aiou]s?|ten?|ter|la|le|bin|al|el)[ -]|d['’])"
# A surname followed by initials. Initials without dots need a one-word surname, to exclude `Ann Lee, AP`.
CITATION_NAME = re.compile(
    rf"(?:.+?,? {DOTTED_INITIALS}|{NAME_PARTICLE}*[^\s,]+(?: {NAME_SUFFIX})?,? [A-Z]{{1,3}})(?:,? {NAME_SUFFIX})?"
)
AFFILIATION = re.compile(
    r"^[A-Z]{2,6}$|(?i:\b(?:the|for|press|news|times|post|journal|magazine|reuters|bloomberg|today|media|staff|"
    r"university|institute|writers?|editors?|reporters?|correspondents?|columnists?|inc|ltd|llc|co)\b|contributor|\.com)"
)


def split_bylines(
    names: pd.Series, bylines: bool | None, known_authors: Set[str], reject_ambiguous: bool
) -> dict[str, list[str]]:
    """Find the names that list authors.

    A citation-style list is unambiguous. Other bylines are split if the column shows that it has lists: the authors in
    them also appear alone or with other co-authors.

    Args:
        names: The distinct entries of the author column.
        bylines: True splits every byline, and None infers from the column whether to.
        known_authors: Names that are never split.
        reject_ambiguous: Whether to raise a UserError, instead of splitting nothing, if the column gives no evidence.

    Returns:
        The authors of each name that is a byline.
    """
    candidates = [name for name in names[names.str.contains(BYLINE_HINT)] if name not in known_authors]
    citation_lists = {name: authors for name in candidates if (authors := _parse_citation_list(name))}
    candidates = [name for name in candidates if name not in citation_lists]
    if not candidates:
        return citation_lists
    single_names = {*names, *known_authors}.union(*citation_lists.values())
    is_inverted = _has_surnames_first([name for name in candidates if not single_names >= set(re.split(", ?", name))])
    parsed = {name: authors for name in candidates if (authors := _parse_byline(name, is_inverted)) != [name]}

    def is_plausible(authors: list[str]) -> bool:
        is_confirmed = len(set(authors)) > 1 and (bylines or single_names >= set(authors))
        return bool(is_confirmed) or all(map(_is_full_name, authors))

    plausible = {name: authors for name, authors in parsed.items() if is_plausible(authors)}
    if bylines:
        return citation_lists | plausible

    list_counts = Counter(author for authors in parsed.values() if len(set(authors)) > 1 for author in set(authors))

    def has_recurring_author(authors: list[str]) -> bool:
        self_count = int(len(authors) > 1)
        return any(author in single_names or list_counts[author] > self_count for author in authors)

    evidence_count = sum(map(has_recurring_author, plausible.values()))
    multi_author_names = [name for name, authors in plausible.items() if len(authors) > 1]
    if evidence_count and evidence_count >= len(multi_author_names) / 10:
        return citation_lists | plausible
    ambiguous_names = multi_author_names + [
        name for name in parsed.keys() - plausible if CONJUNCTION.search(name) and has_recurring_author(parsed[name])
    ]
    if reject_ambiguous and len(ambiguous_names) >= max(len(names) / 5, 1):
        example = min(ambiguous_names)[:80]
        raise UserError(f"{example!r} could be one author or several; set dataset.bylines=true or false")
    return citation_lists


def split_citation_names(text: str) -> list[str]:
    """Split at commas, keeping initials and suffixes with the preceding surname."""
    names: list[str] = []
    for part in filter(None, re.split(r"\s*,\s*", text)):
        if names and re.fullmatch(rf"(?:{DOTTED_INITIALS}|[A-Z]{{1,3}})(?: {NAME_SUFFIX})?|{NAME_SUFFIX}", part):
            names[-1] += f", {part}"
        else:
            names.append(part)
    return names


def _parse_citation_list(text: str) -> list[str]:
    """Return the names in a list in which most are a surname with initials, or an empty list for any other text."""
    authors: list[str] = []
    for part in CONJUNCTION.split(BYLINE_AFFIXES.sub("", text)):
        is_inverted_name = part.count(",") == 1 and not CITATION_NAME.fullmatch(part.partition(",")[0])
        authors += [part] if is_inverted_name else split_citation_names(part)
    citation_count = sum(bool(CITATION_NAME.fullmatch(author)) for author in authors)
    return authors if citation_count > max(1, len(authors) / 2) else []


def _has_surnames_first(names: list[str]) -> bool:
    """Return whether most names with one comma look like `Smith, John`, so that the comma separates no authors."""
    prefixes = [part.partition(",")[0] for name in names for part in CONJUNCTION.split(name) if part.count(",") == 1]
    return sum(len(prefix.split()) == 1 for prefix in prefixes) > len(prefixes) / 2


def _parse_byline(byline: str, is_inverted: bool) -> list[str]:
    """Return the authors in a byline, without a trailing affiliation or job title."""
    authors: list[str] = []
    parts = CONJUNCTION.split(BYLINE_AFFIXES.sub("", byline))
    for part_index, part in enumerate(parts):
        first, *others = [part] if is_inverted and part.count(",") == 1 else re.split(r"\s*,\s*", part)
        is_after_last_conjunction = part_index > 0 and part_index == len(parts) - 1
        authors.append(first)
        for fragment in filter(None, others):
            if re.fullmatch(f"{NAME_SUFFIX}|{DOTTED_INITIALS}", fragment):
                authors[-1] += f", {fragment}"
            elif _is_full_name(first) and (AFFILIATION.search(fragment) or is_after_last_conjunction):
                return authors  # the affiliation may contain conjunctions too
            else:
                authors.append(fragment)
    return [author.strip() for author in authors if author.strip()] or [byline]


def _is_full_name(name: str) -> bool:
    """Return whether `name` has two to six words and capitalized ends, ignoring particles such as `van`."""
    words = name.split()
    if not 2 <= len(words) <= 6 or name.startswith("The "):
        return False
    without_particles = re.sub(rf"^{NAME_PARTICLE}+", "", name) or name
    return not without_particles[0].islower() and not words[-1][0].islower()
