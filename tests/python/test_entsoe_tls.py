"""Secure connections to the mock, with certificates that the tests make."""

import re
import ssl
from datetime import datetime

import pytest

from entsoe_mock import TOKEN, same, serving
from vintagedb import StorageError

trustme = pytest.importorskip("trustme")

RANGE = "2024-06-03", "2024-06-04"


@pytest.fixture
def authority(monkeypatch):
    """A certificate authority that nothing trusts yet."""
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    monkeypatch.delenv("SSL_CERT_DIR", raising=False)
    return trustme.CA()


@pytest.fixture
def root_file(authority, tmp_path):
    path = tmp_path / "roots" / "company.pem"
    path.parent.mkdir()
    authority.cert_pem.write_to_path(path)
    return path


def server(authority, host="127.0.0.1", **validity):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert(host, **validity).configure_cert(context)
    return context


def refusal(store, monkeypatch, tls):
    """The message of a fetch that is refused at once, before the token is sent."""
    with serving(monkeypatch, tls) as mock, pytest.raises(StorageError, match="no secure connection") as raised:
        mock.fetch(store, *RANGE)
    message = str(raised.value)
    assert not mock.requests and TOKEN not in message and "gave up" not in message
    return message


@pytest.mark.parametrize("version", [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3])
@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "SSL_CERT_DIR"])
def test_a_root_of_the_system_is_trusted(store, monkeypatch, authority, root_file, variable, version):
    monkeypatch.setenv(variable, str(root_file if variable == "SSL_CERT_FILE" else root_file.parent))
    tls = server(authority)
    tls.maximum_version = version
    with serving(monkeypatch, tls) as mock:
        same(mock.fetch(store, *RANGE), mock.expected(*RANGE))
    assert mock.url.startswith("https://") and len(mock.requests) == 3


def test_roots_that_cannot_be_read_do_not_cost_the_others(store, monkeypatch, authority, root_file, tmp_path):
    (root_file.parent / "broken.pem").write_text("-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "absent.pem"))
    monkeypatch.setenv("SSL_CERT_DIR", str(root_file.parent))
    with serving(monkeypatch, server(authority)) as mock:
        same(mock.fetch(store, *RANGE), mock.expected(*RANGE))


def test_an_unknown_authority_is_refused_with_the_way_to_trust_it(store, monkeypatch, authority):
    assert re.search("no trusted root.*company proxy.*SSL_CERT_FILE", refusal(store, monkeypatch, server(authority)))


def test_a_system_without_roots_still_has_the_built_in_ones(store, monkeypatch, authority, tmp_path):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "absent.pem"))
    message = refusal(store, monkeypatch, server(authority))
    built_in = re.search(r"\(0 of the system, (\d+) built in\)", message)
    assert built_in and int(built_in[1]) > 50
    assert "absent.pem" in message


@pytest.mark.parametrize(
    ("certificate", "cause"),
    [
        ({"host": "another.example"}, "not valid for name"),
        ({"not_before": datetime(2020, 1, 1), "not_after": datetime(2021, 1, 1)}, "expired"),
    ],
)
def test_a_trusted_root_does_not_excuse_a_bad_certificate(store, monkeypatch, authority, root_file, certificate, cause):
    monkeypatch.setenv("SSL_CERT_FILE", str(root_file))
    assert cause in refusal(store, monkeypatch, server(authority, **certificate))
