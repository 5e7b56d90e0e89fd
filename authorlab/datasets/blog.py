"""Read the Blog Authorship Corpus (Schler, Koppel, Argamon and Pennebaker), whose files are not well-formed XML."""

import re
import unicodedata
from pathlib import Path

import pandas as pd

from authorlab.io.archives import extract_archive
from authorlab.io.text import WINDOWS_1252, decode_text
from authorlab.utils.errors import UserError

POST_PATTERN = re.compile(r"<date>(.*?)</date>\s*<post>(.*?)</post>", re.DOTALL)
# Prefixes of each month's name, without accents, in the bloggers' languages.
MONTH_PREFIXES = [
    "jan ene gen ian jaan tammi sty sij led saus",
    "feb fev veeb helmi lut velj unor vas",
    "mar maa mrt ozu brez kov",
    "apr abr avr huhti kwi trav dub bal",
    "may mai mag maj mei touko svi kvet geg",
    "jun juin giu iun juun kesa cze lipanj cerven bir",
    "jul juil lug iul juul heina lipiec srpanj cervenec liep",
    "aug ago aou elo sie kolo srpen rugp",
    "sep set syys wrz ruj zar rugs",
    "oct okt out ott loka paz rij spal",
    "nov noi marras stud lapk",
    "dec dez dic des dets joulu gru pros",
]
MONTH_BY_PREFIX = {prefix: month for month, prefixes in enumerate(MONTH_PREFIXES, 1) for prefix in prefixes.split()}


def read_blog(path: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the non-empty posts, labelled by the blogger's industry, and the attributes indexed by blogger."""
    rows = []
    attributes = {}
    for file in sorted(extract_archive(path).rglob("[0-9]*.*.*.*.*.xml")):
        author, gender, age, industry, sign = file.name.split(".")[:5]
        attributes[author] = {"gender": gender, "age": age, "industry": industry, "sign": sign}
        label = "" if industry == "indUnk" else industry
        posts = POST_PATTERN.findall(decode_text(file.read_bytes(), WINDOWS_1252))
        for post_number, (date, text) in enumerate(posts, 1):
            if text.strip():
                rows.append((f"{author}-{post_number}", author, date, label, text))
    if not rows:
        raise UserError(f"there is no ID.GENDER.AGE.INDUSTRY.SIGN.xml file with posts in {path}; check dataset.path")
    frame = pd.DataFrame(rows, columns=["id", "author", "time", "label", "text"])
    frame["time"] = frame["time"].map({date: _parse_year_month(date) for date in frame["time"].unique()})
    return frame, pd.DataFrame.from_dict(attributes, orient="index")


def _parse_year_month(date: str) -> str:
    """Convert `31,May,2004` to `2004-05`, or to "" if the month is not recognized."""
    match = re.fullmatch(r"\d*,(.+),(\d{4})", date.strip())
    if not match:
        return ""
    month_name = unicodedata.normalize("NFKD", match[1]).encode("ascii", "ignore").decode().lower()
    prefix = max(filter(month_name.startswith, MONTH_BY_PREFIX), key=len, default=None)
    return f"{match[2]}-{MONTH_BY_PREFIX[prefix]:02}" if prefix else ""
