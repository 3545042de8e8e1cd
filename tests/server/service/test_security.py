import json
import logging
import os
import socket
import subprocess
import sys

import pytest
import trustme
from click.testing import CliRunner

from apportion import Client, Request, ServerError, Tsp
from apportion_cli.__main__ import main
from apportion_server.service.logs import _Formatter
from benchmarks.processes import running, running_server

TOKEN, BATCH = "s3cret-t0ken", [Tsp([[0, 0], [31337.5, 0]], id="Mrs Customer")]


@pytest.fixture(scope="module")
def pem(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pem")
    for name in ("ours", "theirs"):
        authority = trustme.CA()
        issued = authority.issue_cert("127.0.0.1")
        authority.cert_pem.write_to_path(folder / f"{name}.ca")
        issued.cert_chain_pems[0].write_to_path(folder / f"{name}.cert")
        issued.private_key_pem.write_to_path(folder / f"{name}.key")
    return {path.name: str(path) for path in folder.iterdir()}


def outcome(server, **options):
    with Client(server.address, retries=False, **options) as client:
        try:
            assert [*client.stream(Request(BATCH))][-1].results == client.solve(BATCH).results
        except ServerError as error:
            with pytest.raises(ServerError):
                client.solve(BATCH)
            return error.code.name
    return "OK"


def test_tls_with_a_token_from_the_environment_logs_no_secret(solver, pem):
    flags = "--tls-cert", pem["ours.cert"], "--log-level=debug"
    with running_server(*flags, APPORTION_TOKEN=TOKEN, APPORTION_TLS_KEY=pem["ours.key"]) as server:
        assert outcome(server, ca=pem["ours.ca"], token=TOKEN) == "OK"
        assert outcome(server, ca=pem["ours.ca"], token=TOKEN[:-1]) == "UNAUTHENTICATED"
        assert outcome(server, ca=pem["ours.ca"]) == "UNAUTHENTICATED"
        assert {"OK", "UNAUTHENTICATED"} <= {record.get("code") for record in server.records()}
        assert outcome(server, ca=pem["theirs.ca"], token=TOKEN) == "UNAVAILABLE"
        assert outcome(server, token=TOKEN) == "UNAVAILABLE"
        command = [
            "solve",
            "examples/villages.tsp",
            "--server",
            server.address,
            "--tls-ca",
            pem["ours.ca"],
        ]
        assert CliRunner().invoke(main, command, env={"APPORTION_TOKEN": TOKEN}).exit_code == 0
        assert not any(text in server.log.read_text() for text in (TOKEN[:-1], "31337", "Customer"))


def test_mutual_tls(solver, pem):
    flags = ["--tls-cert", pem["ours.cert"], "--tls-key", pem["ours.key"]]
    with running_server(*flags, "--tls-client-ca", pem["ours.ca"]) as server:
        for name, expected in (("ours", "OK"), ("theirs", "UNAVAILABLE")):
            identity = {"cert": pem[f"{name}.cert"], "key": pem[f"{name}.key"]}
            assert outcome(server, ca=pem["ours.ca"], **identity) == expected
        assert outcome(server, ca=pem["ours.ca"]) == "UNAVAILABLE"


@pytest.mark.parametrize(
    ("flags", "environment", "cause"),
    [
        ("--host 0.0.0.0", {}, "is not loopback"),
        ("--host :: --token abc", {}, "is not loopback"),
        ("--host 0.0.0.0 --tls-cert ours.cert --tls-key ours.key", {}, "is not loopback"),
        ("--tls-cert ours.cert", {}, "go together"),
        ("--tls-cert ours.cert --tls-key theirs.key", {}, "the certificate's own key"),
        ("", {"APPORTION_TOKEN": ""}, "not empty"),
    ],
)
def test_an_unsafe_or_broken_setting_stops_the_start(pem, flags, environment, cause):
    words = [pem.get(word, word) for word in flags.split()]
    with running(
        [sys.executable, "-m", "apportion_cli", "serve", *words], **environment
    ) as process:
        assert process.popen.wait(60) == 2
        assert cause in process.log.read_text()


def test_both_ports_are_on_loopback_by_default(server):
    assert server.address.startswith("127.0.0.1:")
    assert server.metrics.startswith("http://127.0.0.1:")


def test_a_client_keeps_its_token_off_a_plain_network():
    with pytest.raises(ValueError, match="in the clear"):
        Client("solver.invalid:50051", token=TOKEN)


def test_a_logged_exception_leaves_out_its_message():
    try:
        float("x" + str(BATCH[0].places.x[1]))
    except ValueError:
        record = logging.makeLogRecord({"exc_info": sys.exc_info()})
    trace = json.loads(_Formatter().format(record))["exc_info"]
    assert trace.endswith("ValueError")
    assert "31337" not in trace


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_a_token_for_loopback_never_goes_to_a_proxy(server, host):
    address = server.address.replace("127.0.0.1", host)
    client = f"Client({address!r}, token='t', timeout=20)"
    call = f"from apportion import Client, Tsp; {client}.solve([Tsp([[0, 0]])])"
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        url = f"http://127.0.0.1:{proxy.getsockname()[1]}"
        exempt = dict.fromkeys(("no_proxy", "no_grpc_proxy"), "")
        environment = os.environ | exempt | dict.fromkeys(("https_proxy", "grpc_proxy"), url)
        subprocess.run([sys.executable, "-c", call], env=environment, check=True)
        proxy.setblocking(False)
        with pytest.raises(BlockingIOError):
            proxy.accept()
