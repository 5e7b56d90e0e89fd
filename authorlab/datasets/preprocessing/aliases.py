"""Define the column names that are recognized for each role, normalized as by `normalize_header`."""

from collections.abc import Set

# In order of preference.
ALIASES = {
    role: names.split()
    for role, names in {
        "text": "extendedtweetfulltext notetweettext text texts body content reviewtext review post message comment "
        "tweet document abstract fulltext reviewbody title headline selftext articletitle",
        "author": "author authors authorid authorname authornames user userid username reviewerid reviewer writer "
        "speaker screenname customerid",
        "time": "time date datetime timestamp createdat createdutc created published publishedat publicationdate year "
        "publicationyear datepublished unixreviewtime reviewtime reviewdate",
        "label": "label labels class category venue",
        "item": "item itemid movieid movie productid product bookid businessid parentasin asin",
        "rating": "rating ratings stars starrating bookrating",
        "same": "same sameauthor",
        "split": "split",
        "group": "group",
        "problem": "panproblem",  # subsets that are trained and scored separately
        "changes": "stylechanges",  # a 0 or 1 per paragraph boundary
        "id": "id docid documentid textid postid reviewid",
        "vector": "vector vectors embedding embeddings",
    }.items()
}
CONTENT_ROLES = {"text", "item", "vector"}  # a table of data has one of these besides its authors

# Names that are too ambiguous to be aliases in general. They take precedence in a table that has all the key's columns.
EXPORT_ALIASES = {
    ("pt", "au"): {"author": ["au"], "text": ["ab", "ti"], "time": ["py"], "id": ["ut"]},  # Web of Science tags
    ("entrytype", "author"): {"text": ["abstract", "title"], "time": ["year"]},  # BibTeX, not its comment or timestamp
    ("articletitle", "publicationyear"): {"time": ["publicationyear"]},  # its Publication Date has no year
    ("asin", "overall"): {"rating": ["overall"]},  # Amazon reviews, 2014 and 2018
    ("productid", "userid", "score", "helpfulnessnumerator"): {"rating": ["score"]},  # Amazon fine food reviews
    ("userid", "isbn"): {"item": [*ALIASES["item"], "isbn"]},  # Book-Crossing
    ("user", "ts"): {"time": ["ts"]},  # Slack
    ("text", "fulltext"): {"text": ["extendedtweetfulltext", "fulltext"]},  # Twitter truncates `text`
}
# The columns that replace a blank cell of a text column, in order of preference.
TEXT_FALLBACKS = {
    "abstract": ["title", "articletitle"],
    "ab": ["ti"],
    "extendedtweetfulltext": ["fulltext", "text"],
    "notetweettext": ["text"],
    "fulltext": ["text", "title"],
}
REDDIT_TEXT_COLUMNS = ["title", "selftext", "body"]  # joined; a submission has the first two and a comment the last
# Web of Science's full names and its lists of `name/id` pairs, by the name of its author column.
RESEARCHER_ID_COLUMNS = {"au": ["af", "oi", "ri"], "authors": ["authorfullnames", "orcids", "researcherids"]}

SPLIT_BY_ALIAS = {
    **dict.fromkeys(["train", "training", "trainingset", "primaryset", "referenceset"], "train"),
    **dict.fromkeys(["validation", "valid", "val", "dev"], "validation"),
    **dict.fromkeys(["test", "testing", "testset", "secondaryset"], "test"),
}


def get_aliases(column_names: Set[str]) -> dict[str, list[str]]:
    """Return the aliases of each role for a table with these normalized column names, in order of preference."""
    aliases = dict(ALIASES)
    for signature, export_aliases in EXPORT_ALIASES.items():
        if column_names >= set(signature):
            for role, names in export_aliases.items():
                aliases[role] = list(dict.fromkeys([*names, *aliases[role]]))
    return aliases
