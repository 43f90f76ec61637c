"""Real nginx in front of a server, and a stand-in for a forward proxy, both on loopback."""

import contextlib
import os
import shutil
import socket

from engines import Engine, free_ports
from link import Link

NGINX = shutil.which("nginx", path=os.environ["PATH"] + ":/usr/sbin")
TEMPORARY = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")


class Nginx(Engine):
    """Serves `site`, a server block in which ADDRESS stands for a free one."""

    def __init__(self, site):
        super().__init__()
        self.site = site
        (self.port,) = free_ports(1)
        self.address = f"127.0.0.1:{self.port}"

    def _listens(self):
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
            return True
        return False

    def start(self):
        folders = "".join(f"{kind}_temp_path {kind};" for kind in TEMPORARY)
        site = self.site.replace("ADDRESS", self.address)
        (self.folder / "nginx.conf").write_text(
            "daemon off; master_process off; pid nginx.pid; error_log stderr; events {}\n"
            f"http {{ access_log off; {folders}\n{site}\n}}\n"
        )
        self._launch([NGINX, "-p", str(self.folder), "-c", "nginx.conf"], self._listens)


class ForwardProxy(Link):
    """Notes each CONNECT request, and joins it to the one server whatever it names."""

    def __init__(self, address):
        super().__init__(address)
        self.requests = []
        self.refuses = False

    def _serve(self, client):
        with client.makefile("rb", buffering=0) as lines:
            self.requests.append(b"".join(iter(lambda: lines.readline().strip(), b"")).decode())
        if self.refuses:
            with client:
                client.sendall(b"HTTP/1.1 403 Forbidden\r\n\r\n")
        else:
            client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            super()._serve(client)
