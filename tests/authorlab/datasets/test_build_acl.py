import json
import runpy
import sys
from pathlib import Path

SCRIPT = Path(__file__).parents[3] / "scripts/build_acl.py"
COLLECTION = """<collection id="{}"><volume id="1"><meta><year>{}</year><venue>acl</venue></meta>
<frontmatter/><paper id="7"><title>On <fixed-case>BERT</fixed-case></title>
<author><first>José</first><last>Díaz</last></author><author><first>Ann</first><last>Lee{}</last></author>
</paper></volume></collection>"""


def test_only_prolific_authors_are_kept(monkeypatch):
    for name, year in (("P19", 2019), ("2020.acl", 2020)):
        Path(f"{name}.xml").write_text(COLLECTION.format(name, year, year), encoding="utf-8")
    monkeypatch.setattr(sys, "argv", ["build_acl.py", ".", "acl.jsonl", "--min-papers", "2", "--min-years", "2"])
    runpy.run_path(str(SCRIPT), run_name="__main__")
    shared = {"text": "On BERT", "authors": ["jose-diaz"], "label": "acl"}
    assert list(map(json.loads, Path("acl.jsonl").read_text().splitlines())) == [
        {"id": "P19-1007", "time": 2019, **shared},
        {"id": "2020.acl-1.7", "time": 2020, **shared},
    ]
