"""Downloads of named data sets, against a server on loopback."""

import hashlib
import io
import json
import os
import subprocess
import sys
import tarfile
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest

from authorlab.datasets.load import load_corpus
from authorlab.io.archives import extract_archive
from authorlab.runs.planning import plan_jobs
from authorlab.utils.errors import UserError


@pytest.fixture
def server(tmp_path):
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as served:
        threading.Thread(target=served.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{served.server_port}"
        served.shutdown()


def write_archive(path, member, text):
    with tarfile.open(path, "w:gz") as archive:
        entry = tarfile.TarInfo(member)
        entry.size = len(text)
        archive.addfile(entry, io.BytesIO(text.encode()))


def load_dataset(*overrides):
    return load_corpus(plan_jobs(list(overrides))[0].config["dataset"])


@pytest.mark.parametrize(("name", "date"), [("s2g", "2001"), ("nyt", "2001-03-04")])
def test_a_named_data_set_downloads_once(name, date, server):
    row = {"id": 1, "texts": ["A title", "More"], "authors": ["Ann", "Bo"], "date": date, "topics": ["Arts"]}
    write_archive("c.tar.gz", f"{name}/prediction/corpus.json", json.dumps(row) + "\n")
    load_dataset(f"dataset={name}", f"dataset.url={server}/c.tar.gz")
    Path("c.tar.gz").unlink()
    data = load_dataset(f"dataset={name}", f"dataset.url={server}/c.tar.gz")
    assert data.rows[["text", "period", "label"]].to_numpy().tolist() == [["A title", 2001, "Arts"]]
    assert data.authors.tolist() == ["Ann", "Bo"]


@pytest.mark.parametrize("fault", ["missing", "truncated"])
def test_a_failed_download_names_the_cache_path_and_caches_nothing(fault, server):
    if fault == "truncated":
        write_archive("c.tar.gz", "corpus.json", str(list(range(9999))))
        Path("c.tar.gz").write_bytes(Path("c.tar.gz").read_bytes()[:3000])
    with pytest.raises(UserError, match="save it as"):
        load_dataset("dataset=s2g", f"dataset.url={server}/c.tar.gz")
    assert not [file for file in Path("cache").rglob("*") if file.is_file()]


def test_an_archive_cannot_write_outside_its_directory():
    write_archive("c.tar.gz", "../escaped.txt", "text")
    with pytest.raises(UserError, match="cannot unpack"):
        extract_archive(Path("c.tar.gz"))
    assert not list(Path().rglob("escaped.txt"))


def test_a_download_with_another_checksum_is_rejected(server):
    write_archive("c.tar.gz", "corpus.json", json.dumps({"texts": ["A"], "authors": ["Ann"], "timestep": 3}))
    with pytest.raises(UserError, match="SHA-256"):
        load_dataset("dataset=s2g", f"dataset.url={server}/c.tar.gz", "++dataset.sha256=abc")
    digest = hashlib.sha256(Path("c.tar.gz").read_bytes()).hexdigest()
    data = load_dataset("dataset=s2g", f"dataset.url={server}/c.tar.gz", f"++dataset.sha256='{digest}'")
    assert data.rows["period"].tolist() == [3]


def test_hub_is_reached_with_a_very_large_timeout(server, capsys):
    environment = {**os.environ, "HF_ENDPOINT": server, "HF_HOME": "hub", "HF_HUB_ETAG_TIMEOUT": "1500000000"}
    script = "from authorlab.encoders.sentence.hub import resolve_commit; resolve_commit('no/model', None)"
    subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True)
    assert "HEAD /no/model/" in capsys.readouterr().err  # the server's log
