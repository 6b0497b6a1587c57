from typer.testing import CliRunner

import morphoscale as ms
from morphoscale.cli.app import app


def test_status_tells_complete_stages_from_those_to_come(small_screen, client, tmp_path):
    ms.run(small_screen / "images", tmp_path, until="ingest", client=client)
    lines = [
        line.split()
        for line in CliRunner().invoke(app, ["status", str(tmp_path)]).output.splitlines()
    ]
    assert lines[0][1:3] == ["2", "fields"]
    assert lines[1][:2] == ["ingest", "complete"]
    assert ["track", "not", "started"] in lines


def test_doctor_examines_a_cluster_and_says_what_it_skipped(client):
    result = CliRunner().invoke(app, ["doctor", "--scheduler", client.scheduler.address])
    assert result.exit_code == 0, result.output
    assert "ok      workers: 1 CPU, 0 GPU" in result.output
    assert "ok      builtin weights" in result.output
    assert "skipped GPU paths: no worker has a GPU" in result.output
