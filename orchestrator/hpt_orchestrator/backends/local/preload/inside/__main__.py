"""Run by its path, with a socket's descriptor. The next argument is only room for a trial's own."""

import os
import socket
import sys

if __name__ == "__main__":
    # This Python need not have hpt, and the script must find neither it nor this folder.
    sys.path.append(os.path.abspath(os.path.join(__file__, *[os.pardir] * 6)))
    from hpt_orchestrator.backends.local.preload.inside.parent import serve

    sys.path.pop()
    for name in [name for name in sys.modules if name.startswith("hpt_orchestrator")]:
        del sys.modules[name]
    requests = socket.socket(fileno=int(sys.argv[1]))
    requests.set_inheritable(False)
    serve(requests).run()
