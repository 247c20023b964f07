import subprocess

from tests.support import needs


def make_certificates(folder, *names):
    """Write a private CA's ca.crt, and a tls.crt and tls.key that it signed for these names."""
    folder.mkdir(exist_ok=True)
    new = [needs.program("openssl"), "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "2"]
    alternatives = ",".join(f"DNS:{name}" for name in names)
    for arguments in (
        "-subj /CN=test-ca -keyout ca.key -out ca.crt",
        "-subj /CN=test -keyout tls.key -out tls.crt -CA ca.crt -CAkey ca.key "
        f"-addext basicConstraints=CA:FALSE -addext subjectAltName={alternatives}",
    ):
        subprocess.run([*new, *arguments.split()], cwd=folder, check=True, capture_output=True)
    return folder
