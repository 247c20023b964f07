"""Serves the stand-ins' admission webhooks, which the real API server calls over TLS."""

import base64
import copy
import json
import os
import ssl
import subprocess
import tempfile
import threading
from collections.abc import Callable
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from controller import Kind, Refusal


@dataclass(frozen=True)
class Webhook:
    """`review(api, new, old)` raises Refusal to refuse, and may edit the spec if `mutates`."""

    name: str
    kind: Kind
    review: Callable
    mutates: bool = False


def refuse(problems, code=403):
    if problems := list(problems):
        raise Refusal(problems[0] if len(problems) == 1 else f"[{', '.join(problems)}]", code)


def answer(api, webhook, request):
    new = copy.deepcopy(request["object"])
    new["metadata"].setdefault("namespace", request["namespace"])
    try:
        webhook.review(api, new, request.get("oldObject"))
    except Refusal as refusal:
        reason = "Invalid" if refusal.code == 422 else "Forbidden"
        status = {"code": refusal.code, "reason": reason, "message": str(refusal)}
        return {"allowed": False, "status": status}
    except (LookupError, TypeError, AttributeError) as error:  # A stand-in CRD lets anything by.
        return {"allowed": False, "status": {"code": 400, "message": f"malformed: {error!r}"}}
    if not webhook.mutates:
        return {"allowed": True}
    patch = json.dumps([{"op": "add", "path": "/spec", "value": new.get("spec", {})}])
    encoded = base64.b64encode(patch.encode()).decode()
    return {"allowed": True, "patchType": "JSONPatch", "patch": encoded}


def self_signed(host):
    """Return a server's TLS context, and the certificate that its clients must trust."""
    with tempfile.TemporaryDirectory() as folder:
        command = (
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
            f" -addext subjectAltName=IP:{host} -keyout key -out certificate"
        )
        subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(Path(folder, "certificate"), Path(folder, "key"))
        return context, Path(folder, "certificate").read_bytes()


def serve(api, name, webhooks, namespace=None):
    """Serve them under a configuration of this name, for one namespace or for all."""
    host = os.environ["HPT_TESTBED_HOST"]
    by_path = {f"/{webhook.name}": webhook for webhook in webhooks}

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_POST(self):
            review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            request = review.pop("request")
            response = answer(api, by_path[self.path.partition("?")[0]], request)
            body = json.dumps({**review, "response": {"uid": request["uid"], **response}}).encode()
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_request(self, *_):
            pass

    context, certificate = self_signed(host)
    server = ThreadingHTTPServer((host, 0), Handler)
    server.socket = context.wrap_socket(server.socket, True, do_handshake_on_connect=False)
    threading.Thread(target=server.serve_forever, args=(None,), daemon=True).start()
    for mutates, word in ((True, "Mutating"), (False, "Validating")):
        url = f"https://{host}:{server.server_port}"
        entries = [entry(w, url, certificate) for w in webhooks if w.mutates == mutates]
        for one in entries if namespace else ():
            one["namespaceSelector"] = {"matchLabels": {"kubernetes.io/metadata.name": namespace}}
        kind = Kind("admissionregistration.k8s.io/v1", word + "WebhookConfiguration")
        if entries:
            api.apply(kind.new({"name": name}, webhooks=entries), "testbed")


def entry(webhook, url, certificate):
    group, version = webhook.kind.api_version.split("/")
    rule = {"apiGroups": [group], "apiVersions": [version], "resources": [webhook.kind.plural]}
    trusted = base64.b64encode(certificate).decode()
    return {
        "name": webhook.name,
        "clientConfig": {"url": f"{url}/{webhook.name}", "caBundle": trusted},
        "rules": [{**rule, "operations": ["CREATE", "UPDATE"]}],
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "timeoutSeconds": 30,
    }
