"""What the routes that write refuse, and that a plate's doubts come in batches."""

import json
from urllib.error import HTTPError
from urllib.request import Request

import pytest

import morphoscale as ms
from morphoscale.store.location import Location
from morphoscale.store.lock import lock
from morphoscale.viewer import doubts

WHERE = {"well": "A01", "frame": 2}
TRIANGLE = {"kind": "add", "polygon": [[5, 5], [5, 20], [20, 5]], **WHERE}


def post(server, path, body=b"", **headers):
    body = body if isinstance(body, bytes) else json.dumps(body).encode()
    try:
        with server.open(Request(f"{server.url}api/edit/{path}", body, headers)) as response:
            return response.status, response.read().decode()
    except HTTPError as error:
        with error:
            return error.code, error.read().decode()


def test_bad_corrections_are_refused_and_leave_nothing(run_copy, serve):
    server, files = serve(run_copy), set(run_copy.rglob("*"))
    refusals = [
        ("add", b"{", "Invalid JSON"),
        ("add", b"[" * 100_000, "Invalid JSON"),
        ("add", b" " * 270_000, "at most 256 kB"),
        ("add", {"kind": "paint"}, "does not match"),
        ("add", {"kind": "delete", "label": -1, **WHERE}, "label: Input should be greater than 0"),
        ("add", {"kind": "delete", "label": 999, **WHERE}, "no mask 999"),
        ("add", TRIANGLE | {"frame": 8}, "frame 8"),
        ("add", TRIANGLE | {"well": "../A01"}, "../A01"),
        ("add", TRIANGLE | {"polygon": [[5, 5], [5, 20], [float("nan"), 5]]}, "polygon"),
        ("add", TRIANGLE | {"polygon": [[-9, -9], [-9, -5], [-5, -9]]}, "no pixel"),
        ("undo?id=../run", b"", "no correction"),
    ]
    for path, body, words in refusals:
        status, text = post(server, path, body)
        assert (status, words in text) == (400, True), text
    assert post(server, "add", TRIANGLE, Origin="http://localhost:1")[0] == 403
    assert set(run_copy.rglob("*")) == files


def test_a_correction_is_kept_while_a_run_holds_the_folder(run_copy, serve):
    server, key = serve(run_copy), ms.open(run_copy).fields[0]
    with lock(Location.of(run_copy)):
        assert post(server, "add", TRIANGLE)[0] == 200
        update = post(server, f"update?plate={key.plate}&well=A01&field=1")
    assert json.loads(update[1]) == {"done": False}
    assert ms.open(run_copy).corrections.labels(key, 2)[8, 8]


@pytest.mark.parametrize("limit", ["BATCH_FIELDS", "BATCH_CELLS"])
def test_doubts_come_a_few_fields_at_a_time(served, monkeypatch, limit):
    monkeypatch.setattr("morphoscale.analysis.doubts.LEAST_DOUBT", 0)
    every = served.get("api/edit/doubts")
    monkeypatch.setattr(doubts, limit, 1)
    batches = [served.get("api/edit/doubts", start=start) for start in range(4)]
    assert [batch["end"] for batch in batches] == [1, 2, 3, 4]
    assert [doubt for batch in batches for doubt in batch["doubts"]] == every["doubts"] != []
