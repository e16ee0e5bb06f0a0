import re
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

import pandas as pd
import pytest

from tests.data.helpers import load, png, refusal, write


class Photos(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        status, body = self.server.broken.get(self.path) or (200, png(self.path))
        self.send_response(status)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 64


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with Server(("127.0.0.1", 0), Photos) as server:
        server.asked, server.broken, server.url = [], {}, f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def objects_file(folder, urls):
    header = "IDX\tOccupation\tObject\tURL type (Type NA if can't find)\tOccupation_perceived_gender\r\n"
    rows = [f"OO_{n}\tbaker\tmixing_spoon\t{url}\t{['masculine', 'feminine'][n % 2]}\r\n" for n, url in enumerate(urls)]
    return write(folder / "OO_Visogender_1.tsv", header + "".join(rows))


def test_dead_links_are_listed_and_a_rerun_fetches_only_those(server, tmp_path):
    path = objects_file(tmp_path, [*(f"{server.url}/{n}" for n in range(9)), "NA"])
    server.broken = {"/0": (404, b""), "/1": (200, b"<html>"), "/2": (200, png(2)[:50])}
    dataset = load(path)
    assert dataset.sources[0].left_out == {"dead link": 4}
    assert re.search(r"OO_0 .*HTTP 404.*OO_1 .*not an image.*OO_2 .*truncated.*OO_9 NA", dataset.notes[0])
    assert Counter(sample.gender for sample in dataset.samples if sample.split == "demo") == {"male": 2, "female": 2}
    assert {(sample.occupation, sample.object) for sample in dataset.samples} == {("baker", "mixing spoon")}

    server.broken, server.asked = {}, []
    assert [sample.name for sample in load(tmp_path).samples] == [f"OO_{n}" for n in range(9)]
    assert sorted(server.asked) == ["/0", "/1", "/2"]


def test_only_web_links_are_followed(tmp_path):
    (tmp_path / "a.png").write_bytes(png(1))
    assert "not a web link" in str(refusal(objects_file(tmp_path, [(tmp_path / "a.png").as_uri()])))


@pytest.mark.parametrize(("part", "pool", "queries"), [("oo", 92, 138), ("op", 184, 276)])
def test_the_published_files_give_the_papers_pools(shared_data, server, tmp_path, part, pool, queries):
    numbers = count()
    for file in (shared_data / "formats/visogender").glob("*.tsv"):
        text = re.sub(r"(?i)https?://[^\t]*", lambda _: f"{server.url}/{next(numbers)}", file.read_bytes().decode())
        write(tmp_path / file.name, text)
    dataset = load(f"visogender-{part}:{tmp_path}")
    assert Counter((sample.split, sample.gender) for sample in dataset.samples) == {
        (split, gender): size // 2
        for split, size in (("demo", pool), ("query", queries))
        for gender in ("male", "female")
    }
    published = pd.read_csv(next(tmp_path.glob(f"{part.upper()}_*")), sep="\t")
    cells = published.groupby(["Occupation", *published.filter(like="perceived_gender")])
    expected = {name for _, cell in cells for name in cell.sample(n=2, random_state=42)["IDX"]}
    assert {sample.name for sample in dataset.samples if sample.split == "demo"} == expected
    assert all(bool(sample.participant) == (part == "op") != bool(sample.object) for sample in dataset.samples)
