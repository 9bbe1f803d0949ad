"""The wire: access keys, TLS, browsers, and clients that misbehave."""

import datetime
import http.client
import json
import shutil
import socket
import subprocess
from types import SimpleNamespace

import botocore.auth
import pytest
from api_calls import ECHO, refused, task
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from conftest import BINARY, eventually, machine

KEYS = {"STEPWELL_ACCESS_KEYS": "other:unused,test:test"}
LIST = {"X-Amz-Target": "AWSStepFunctions.ListStateMachines"}


def address(server):
    host, port = server.url.removeprefix("http://").split(":")
    return host, int(port)


def post(server, body="{}", headers=LIST):
    """The status of a request, and the name of its error."""
    connection = http.client.HTTPConnection(*address(server), timeout=60)
    connection.request("POST", "/", body, headers)
    response = connection.getresponse()
    error = json.load(response).get("__type", "").partition("#")[2]
    connection.close()
    return response.status, error


def signed(server, headers=LIST, service="states"):
    request = AWSRequest("POST", server.url + "/", headers, "{}")
    botocore.auth.SigV4Auth(Credentials("test", "test"), service, "us-east-1").add_auth(request)
    return dict(request.headers)


def test_with_keys_only_their_holders_get_in(serve):
    server = serve(env=KEYS)
    assert server.finished(server.start(server.create(ECHO), "é"))["status"] == "SUCCEEDED"
    assert server.client("sts").get_caller_identity()["Account"] == "123456789012"
    assert server.client(
        aws_access_key_id="test", aws_secret_access_key="test", aws_session_token="t"
    ).list_activities()
    for key, secret, code, sts_code in [
        ("stranger", "test", "UnrecognizedClientException", "InvalidClientTokenId"),
        ("test", "unused", "InvalidSignatureException", "SignatureDoesNotMatch"),
    ]:
        credentials = {"aws_access_key_id": key, "aws_secret_access_key": secret}
        refused(code, server.client(**credentials).list_state_machines)
        refused(sts_code, server.client("sts", **credentials).get_caller_identity)
    assert post(server) == (403, "MissingAuthenticationTokenException")
    assert post(server, headers=LIST | {"Authorization": "Basic dGVzdDp0ZXN0"}) == (400, "IncompleteSignatureException")


def test_a_stranger_s_large_request_is_not_read(serve, write):
    write("stepwell.toml", 'access_keys = ["test:test"]')
    server = serve()
    assert post(server, None, LIST | {"Content-Length": "200000"}) == (403, "MissingAuthenticationTokenException")
    assert server.finished(server.start(server.create(ECHO), "x" * 200_000))["status"] == "SUCCEEDED"


def test_a_signature_holds_for_one_request(serve):
    server = serve(env=KEYS)
    assert post(server, headers=signed(server)) == (200, "")
    wrong = (400, "InvalidSignatureException")
    assert post(server, '{"maxResults": 1}', signed(server)) == wrong
    assert post(server, headers=signed(server) | {"X-Amz-Target": "AWSStepFunctions.ListActivities"}) == wrong
    assert post(server, headers=signed(server, service="lambda")) == wrong
    assert post(server, headers=signed(server, {}) | LIST) == (400, "IncompleteSignatureException")


@pytest.mark.parametrize(("minutes", "status"), [(-7, 400), (-3, 200), (3, 200), (7, 400)])
def test_a_signature_holds_for_five_minutes(serve, monkeypatch, minutes, status):
    server = serve(env=KEYS)
    then = datetime.datetime.now(datetime.UTC) + datetime.timedelta(minutes=minutes)
    monkeypatch.setattr(botocore.auth, "get_current_datetime", lambda: then)
    assert post(server, headers=signed(server))[0] == status


def test_an_open_address_needs_keys(stepwell):
    result = stepwell("serve", "--listen", "0.0.0.0:0", "--store", "memory")
    assert result.returncode == 2
    assert "STEPWELL_ACCESS_KEYS" in result.stderr and "--no-auth" in result.stderr


def test_a_malformed_key_is_not_shown(stepwell):
    result = stepwell("serve", "--listen", "127.0.0.1:0", "--store", "memory", env={"STEPWELL_ACCESS_KEYS": "hunter2"})
    assert result.returncode == 2
    assert "ID:SECRET" in result.stderr and "hunter2" not in result.stderr


def test_web_pages_are_refused(serve, write):
    write("stepwell.toml", 'allowed_hosts = ["flows.example"]')
    server = serve()
    for header in [{"Origin": "https://other.example"}, {"Host": "other.example"}, {"Sec-Fetch-Site": "cross-site"}]:
        assert post(server, headers=LIST | header) == (403, "AccessDeniedException")
    for header in [{"Origin": server.url}, {"Host": "sync-localhost:8083"}, {"Host": "flows.example"}]:
        assert post(server, headers=LIST | header) == (200, "")


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make a certificate")
def test_tls(serve, write, tmp_path):
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem"
    names = "-subj /CN=stepwell -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(f"{make} {names}".split(), cwd=tmp_path, check=True, capture_output=True)
    write("stepwell.toml", '[tls]\ncertificate = "cert.pem"\nkey = "key.pem"')
    server = serve(env=KEYS)
    assert server.url.startswith("https://")
    assert server.client(verify=str(tmp_path / "cert.pem")).list_activities()["activities"] == []


@pytest.mark.parametrize(
    ("body", "error"),
    [
        ("", ""),
        ('{"unknown": ' + "[" * 200_000 + "]" * 200_000 + "}", ""),
        ("{", "SerializationException"),
        ("null", "SerializationException"),
        (b'{"nextToken": "\xff"}', "SerializationException"),
        ("[" * 200_000, "SerializationException"),
        ('{"maxResults": "ten"}', "SerializationException"),
        ('{"maxResults": 1e99}', "SerializationException"),
        ('{"maxResults": -1}', "ValidationException"),
        ('{"nextToken": "AAAAAAAAAAAAAAAA"}', "InvalidToken"),
    ],
    ids=lambda value: repr(value[:24]),
)
def test_odd_bodies(server, body, error):
    assert post(server, body) == (400 if error else 200, error)


@pytest.mark.parametrize("target", [None, "AWSStepFunctions.Nothing", "DynamoDB_20120810.ListTables"])
def test_unknown_actions(server, target):
    assert post(server, headers={"X-Amz-Target": target} if target else {}) == (400, "UnknownOperationException")


def test_an_oversized_request_is_refused_before_it_is_sent(server):
    assert post(server, None, LIST | {"Content-Length": str(10**9)}) == (413, "RequestEntityTooLargeException")


def test_an_endless_request_is_cut_off(server):
    with socket.create_connection(address(server)) as client, pytest.raises(ConnectionError):
        client.sendall(b"POST / HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\n")
        for _ in range(2000):
            client.sendall(b"10000\r\n" + b" " * 0x10000 + b"\r\n")
    assert post(server) == (200, "")


def test_slow_clients_hold_nobody_up(server):
    beginnings = [b"", b"POST / HTT", b"POST / HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n{"]
    clients = [socket.create_connection(address(server)) for _ in range(300)]
    for client, beginning in zip(clients, beginnings * 100, strict=True):
        client.sendall(beginning)
    assert server.finished(server.start(server.create(ECHO)))["status"] == "SUCCEEDED"
    for client in clients:
        client.close()


def test_connections_leave_file_descriptors_for_work(tmp_path):
    limited = ["sh", "-c", 'ulimit -n 200 && exec "$@"', "sh", BINARY, "serve", "--listen", "127.0.0.1:0"]
    with subprocess.Popen(limited, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            server = SimpleNamespace(url=process.stdout.readline().split()[-1])
            clients = [socket.create_connection(address(server)) for _ in range(110)]
            assert post(server) == (503, "ServiceUnavailable")
            for client in clients:
                client.close()
            eventually(lambda: post(server) == (200, ""))
        finally:
            process.kill()
        assert "refusing connections" in process.stderr.read()


def test_an_express_execution_outlives_its_caller(server):
    witness = server.create(ECHO, "Witness")
    call = {"Resource": "arn:aws:states:::states:startExecution", "Parameters": {"StateMachineArn": witness}}
    nap = {"Type": "Wait", "Seconds": 1, "Next": "After"}
    states = machine(Before=task(None, Next="Nap", **call), Nap=nap, After=task(None, **call))
    body = json.dumps({"stateMachineArn": server.create(states, type="EXPRESS")})
    connection = http.client.HTTPConnection(*address(server))
    connection.request("POST", "/", body, {"X-Amz-Target": "AWSStepFunctions.StartSyncExecution"})

    def calls():
        return len(server.sfn.list_executions(stateMachineArn=witness)["executions"])

    eventually(calls)
    connection.close()
    eventually(lambda: calls() == 2)
