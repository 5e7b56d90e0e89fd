"""Build `acl.jsonl` from the XML files of the ACL Anthology (github.com/acl-org/acl-anthology).

    python scripts/build_acl.py acl-anthology/data/xml acl.jsonl
    python scripts/build_acl.py acl-anthology/data/xml acl-all.jsonl --min-papers 1 --min-years 1

An author is the XML's `id` where it has one, and otherwise the normalised name. Name variants are not merged.
"""

import json
import re
import unicodedata
from argparse import ArgumentParser
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

type Paper = dict[str, Any]


def get_author_id(author: ElementTree.Element) -> str:
    """Return the `id` attribute of `author`, or else the name in lower case, hyphenated and without accents."""
    name = unicodedata.normalize("NFKD", f"{author.findtext('first', '')} {author.findtext('last', '')}")
    letters = "".join(character for character in name if not unicodedata.combining(character))
    return author.get("id") or "-".join(re.findall(r"\w+", letters.lower()))


def format_paper_id(collection: str, volume: str, paper: str) -> str:
    """Return the Anthology's identifier, such as `2020.acl-main.1` or `C65-1022`."""
    if collection[0].isdigit():
        return f"{collection}-{volume}.{paper}"
    has_long_volume = collection[0] == "W" or collection == "C69" or (collection == "D19" and int(volume) >= 5)
    return f"{collection}-{volume:0>2}{paper:0>2}" if has_long_volume else f"{collection}-{volume}{paper:0>3}"


def iter_papers(path: Path) -> Iterator[Paper]:
    """Yield the papers with a title in the collection file at `path`."""
    collection = ElementTree.parse(path).getroot()
    for volume in collection.findall("volume"):
        for paper in volume.findall("paper"):
            title = paper.find("title")
            if title is not None:
                yield {
                    "id": format_paper_id(collection.attrib["id"], volume.attrib["id"], paper.attrib["id"]),
                    "text": " ".join("".join(title.itertext()).split()),
                    "authors": list(dict.fromkeys(filter(None, map(get_author_id, paper.findall("author"))))),
                    "time": int(paper.findtext("year") or volume.findtext("meta/year", "")),
                    "label": volume.findtext("meta/venue"),
                }


def select_prolific_authors(papers: list[Paper], min_paper_count: int, min_year_count: int) -> list[Paper]:
    """Keep the authors with enough papers in enough distinct years, and the papers that still have an author."""
    years_by_author = defaultdict(list)
    for paper in papers:
        for author in paper["authors"]:
            years_by_author[author].append(paper["time"])
    selected = {
        author
        for author, years in years_by_author.items()
        if len(years) >= min_paper_count and len(set(years)) >= min_year_count
    }
    filtered = [paper | {"authors": [name for name in paper["authors"] if name in selected]} for paper in papers]
    return [paper for paper in filtered if paper["authors"]]


def main() -> None:
    """Write the papers as JSON Lines, ordered by year and identifier."""
    parser = ArgumentParser(description="Build acl.jsonl from the XML files of the ACL Anthology.")
    parser.add_argument("xml_directory", type=Path)
    parser.add_argument("output_path", type=Path)
    parser.add_argument("--min-papers", type=int, default=40, help="per author (default 40)")
    parser.add_argument("--min-years", type=int, default=10, help="distinct years per author (default 10)")
    parser.add_argument("--last-year", type=int, default=2024, help="later papers are dropped (default 2024)")
    arguments = parser.parse_args()
    paths = sorted(arguments.xml_directory.glob("*.xml"))
    if not paths:
        parser.error(f"xml_directory={arguments.xml_directory} has no .xml file")
    papers = [paper for path in paths for paper in iter_papers(path) if paper["time"] <= arguments.last_year]
    papers = select_prolific_authors(papers, arguments.min_papers, arguments.min_years)
    papers.sort(key=lambda paper: (paper["time"], paper["id"]))
    lines = [json.dumps(paper, ensure_ascii=False) + "\n" for paper in papers]
    arguments.output_path.write_text("".join(lines), encoding="utf-8")


if __name__ == "__main__":
    main()
