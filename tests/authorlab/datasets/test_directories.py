"""Directories and archives of documents."""

import gzip
import os
import shutil
import zipfile
from email.message import EmailMessage
from pathlib import Path

import pytest

import authorlab
from authorlab.contract import generate_reviews
from authorlab.datasets.directory import read_directory
from authorlab.datasets.table import read_table
from tests.files import build_zip, get_author_text_pairs, load_with_overrides, write


def read_authors_and_texts(path):
    return read_directory(Path(path))[["author", "text"]].to_numpy().tolist()


def test_an_archive_that_wraps_its_authors_beside_a_readme():
    write({"known/README.txt": "about", "known/ann/1.txt": "a", "known/bob/Mr. Bob's letter": "b"})
    assert read_authors_and_texts(shutil.make_archive("all", "zip", ".", "known")) == [
        ["", "about"],
        ["ann", "a"],
        ["bob", "b"],
    ]
    with pytest.raises(authorlab.UserError, match=r"no table.*dataset=folder"):
        read_table(Path("all.zip"))


@pytest.mark.parametrize("is_zipped", [False, True])
def test_file_name_prefixes_are_authors_in_a_flat_directory(is_zipped):
    write({"corpus/Austen_Emma.txt": "a", "corpus/Eliot_Silas_Marner.txt": "b", "corpus/meta_data.csv": "x,y"})
    path = shutil.make_archive("corpus", "zip", ".", "corpus") if is_zipped else "corpus"
    assert get_author_text_pairs(load_with_overrides(path)) == [("Austen", "a"), ("Eliot", "b")]


def test_split_directories_are_not_authors():
    write({"c/primary_set/Austen_Emma.txt": "a", "c/secondary_set/Eliot_Romola.txt": "b"})
    data = load_with_overrides("c")
    assert get_author_text_pairs(data) == [("Austen", "a"), ("Eliot", "b")] and data.rows["split"].tolist() == [
        "train",
        "test",
    ]


def test_zip_member_names_in_utf8_without_the_flag():
    with zipfile.ZipFile("mac.zip", "w") as archive:
        archive.writestr("Jos__/1.txt", "a")
    Path("mac.zip").write_bytes(Path("mac.zip").read_bytes().replace(b"Jos__", "José".encode()))
    assert read_authors_and_texts("mac.zip") == [["José", "a"]]


def test_symlinked_directories_and_non_utf8_names():
    write({"elsewhere/1.txt": "a", os.fsdecode(b"known/Jos\xe9/1.txt"): "b"})
    Path("known/ann").symlink_to("../elsewhere")
    assert read_authors_and_texts("known") == [["José", "b"], ["ann", "a"]]


def test_an_email_gives_only_its_body():
    message = EmailMessage()
    message["From"] = "ann@example.org"
    message.set_content("Привет", charset="koi8-r", cte="base64")
    write({"known/ann/1.eml": message.as_bytes()})
    assert read_authors_and_texts("known") == [["ann", "Привет\n"]]


def test_one_file_per_author_can_be_fitted_but_not_evaluated(run_failing_command):
    texts = generate_reviews(users=4)[0].groupby("author")["text"]
    write({f"known/{author}/all.txt": " ".join(author_texts[1:]) for author, author_texts in texts})
    predictions = authorlab.model("ensemble").fit("known", piece_words=30).predict(texts.first())
    assert (predictions["id"] == predictions["author"]).all() and predictions["probability"].mean() > 0.7
    assert "add files" in run_failing_command("run", "dataset.path=known", "model=ensemble", "dataset.piece_words=30")


@pytest.mark.parametrize("prefix", ["", "known\\"])
def test_backslashes_separate_directories_in_a_zip(prefix):
    write({"t.zip": build_zip({f"{prefix}ann\\": "", f"{prefix}ann\\letter_1.txt": "a", f"{prefix}bob\\2.txt": "b"})})
    assert get_author_text_pairs(load_with_overrides("t.zip")) == [("ann", "a"), ("bob", "b")]


def test_no_document_is_skipped_for_its_name():
    names = ["...and more.txt", "1.", "Mr.Smith", "_draft.txt", "chapter.1", "chapter.2", "license plate.txt"]
    write({f"known/ann/{name}": name for name in names} | {"known/ann/z.txt.gz": gzip.compress(b"z")})
    rows = load_with_overrides("known").rows
    assert rows["text"].tolist() == [*names, "z"] and rows["group"].is_unique


def test_no_table_is_skipped_for_its_name():
    names = ["_2020.csv", "citation contexts.csv", "extra.txt", "license-reviews.csv", "state.csv"]
    write({f"data/{name}": f"author,text\nann,{name}\n" for name in names})
    write({"data/README.txt": "About", "data/state.json": '{"_fingerprint": "ab", "_split": null}'})
    assert load_with_overrides("data").rows["text"].tolist() == names


@pytest.mark.parametrize("template", ["{}.csv", "all/{}.CSV", "{}/posts.csv", "{}.tsv.gz"])
def test_the_sheet_column_has_no_extension(template):
    authors = ["J.R.R. Tolkien", "~ann1"]
    contents = gzip.compress(b"text\na\n") if template.endswith(".gz") else "text\na\n"
    write({f"data/{template.format(author)}": contents for author in authors})
    assert load_with_overrides("data", "dataset.columns.author=sheet").authors.tolist() == authors


def test_tei_files_are_documents_and_other_xml_is_named():
    write({f"corpus/{author}_Novel.xml": "<TEI><text><p>a</p></text></TEI>" for author in ("Ann", "Bob")})
    assert get_author_text_pairs(load_with_overrides("corpus")) == [("Ann", "a"), ("Bob", "a")]
    write({"corpus/Cyd_Novel.xml": "<book>a</book>"})
    with pytest.raises(authorlab.UserError, match="XML but not TEI"):
        load_with_overrides("corpus")


def test_bibliographies_beside_documents_or_a_table_are_not_the_data():
    entry = "@article{key, author = {Lee, A.}, title = {Roses}, abstract = {Soil}}"
    write({f"papers/{author}/refs.bib": entry for author in ("ann", "bob")})
    write({f"papers/{author}/paper.tex": "a" for author in ("ann", "bob")})
    write({"data/CITATION.bib": entry, "data/posts.csv": "author,text\nann,a\nbob,a\n"})
    for path in ("papers", "data"):
        assert get_author_text_pairs(load_with_overrides(path)) == [("ann", "a"), ("bob", "a")]
