import re
import socket
import subprocess

import pytest
from harness import ENVIRONMENT, fetch, free_port, gated, until

POLICY = """
people.ana.addresses = ["ana@example.com"]
rule = [{ name = "money", then = "ask", approvers = ["ana", "bo@example.com", "requester"] }]
"""


class Mailpit:
    """It asks for STARTTLS and a login."""

    def __init__(self, folder):
        self.folder, self.process, self.smtp, self.web = folder, None, free_port(), free_port()
        self.authority, self.certificate, self.key = (
            folder / name for name in ("ca.pem", "cert.pem", "key.pem")
        )
        new = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
        issued = [
            "-CA",
            self.authority,
            "-CAkey",
            folder / "ca.key",
            "-keyout",
            self.key,
            "-out",
            self.certificate,
        ]
        for_server = ["-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=CA:FALSE"]
        for more in (
            ["-subj", "/CN=authority", "-keyout", folder / "ca.key", "-out", self.authority],
            ["-subj", "/CN=mail", *issued, *for_server],
        ):
            subprocess.run([*new, *more], check=True, capture_output=True)

    def start(self):
        places = ["--smtp", f"127.0.0.1:{self.smtp}", "--listen", f"127.0.0.1:{self.web}"]
        offline = ["--disable-version-check", "--smtp-disable-rdns", "--database", self.folder / "mail.db"]
        tls = ["--smtp-require-starttls", "--smtp-tls-cert", self.certificate, "--smtp-tls-key", self.key]
        environment = ENVIRONMENT | {"MP_SMTP_AUTH": "interlog:right"}
        self.process = subprocess.Popen(["mailpit", "--quiet", *places, *offline, *tls], env=environment)
        until(lambda: all(map(listens, (self.smtp, self.web))))

    def stop(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def mails(self, count):
        api = f"http://127.0.0.1:{self.web}/api/v1"
        until(lambda: fetch(f"{api}/messages")["total"] >= count)
        mails = [fetch(f"{api}/message/{it['ID']}") for it in fetch(f"{api}/messages")["messages"]]
        return sorted(mails, key=lambda mail: mail["To"][0]["Address"])


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture
def mailpit(tmp_path):
    mailpit = Mailpit(tmp_path)
    yield mailpit
    mailpit.stop()


def configure(ledger, mailpit, to, **secrets):
    login = 'username = "interlog"\npassword_env = "PASSWORD"'
    server = f'url = "smtp://127.0.0.1:{mailpit.smtp}"\ntls = true\n{login}'
    channel = f'name = "mail"\ntype = "email"\nfrom = "Interlog <ledger@example.com>"\nto = "{to}"\n{server}'
    usual = {"PASSWORD": "right", "SSL_CERT_FILE": str(mailpit.authority)}
    return ledger.configure(f"[[channel]]\n{channel}", **usual | secrets)


def test_each_approver_gets_a_link_after_an_outage_and_opening_it_answers_nothing(ledger, mailpit):
    configure(ledger, mailpit, "approvers").start()
    ledger.apply(POLICY)
    requester = {"type": "session_configured", "data": {"requester": "from-an-event@example.com"}}
    ledger.append("s", requester, gated("Rückerstattung\u202e Bcc: eve@example.com", iban="MARKED"))
    assert "cannot reach" in until(lambda: ledger.channel().get("fault"))
    mailpit.start()

    until(lambda: ledger.channel()["sent"] == 2 and ledger.channel()["backlog"] == 0)
    mails = mailpit.mails(2)
    assert [[it["Address"] for it in mail["To"] + (mail["Bcc"] or [])] for mail in mails] == [
        ["ana@example.com"],
        ["bo@example.com"],
    ]
    assert mails[0]["Subject"] == "[Interlog] Approval needed: Rückerstattung\\u{202e} Bcc: eve@example.com"
    assert "money" in mails[0]["Text"] and "MARKED" not in mails[0]["Text"] and not mails[0]["HTML"]
    (link,) = re.findall(r"http\S+", mails[0]["Text"])
    assert "MARKED" in fetch(link)
    assert fetch(f"{ledger.url}/v1/sessions/s/parts/2")["state"] == "pending"


def test_a_test_tells_a_wrong_password_from_a_certificate_that_is_not_trusted(ledger, mailpit):
    mailpit.start()
    refused = configure(ledger, mailpit, "ops@example.com", PASSWORD="MARKED").test().stdout
    assert "535" in refused and "MARKED" not in refused
    untrusted = configure(ledger, mailpit, "ops@example.com", SSL_CERT_FILE="/dev/null").test().stdout
    assert "certificate" in untrusted
    assert configure(ledger, mailpit, "ops@example.com").test().returncode == 0
    assert ["test" in mail["Subject"] for mail in mailpit.mails(1)] == [True]
