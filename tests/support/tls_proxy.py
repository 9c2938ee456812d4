"""Caddy on loopback, with the Caddyfile that deploy/ ships and a certificate of its own making."""

import socket
import ssl
import subprocess
from contextlib import contextmanager
from pathlib import Path

from support.places import installed
from support.server import eventually

_SHIPPED = Path(__file__).resolve().parents[2] / "deploy/Caddyfile"
# It must open no other port, ask no authority, and leave the machine's trusted roots alone.
_CONFINED = f"""\
{{
	admin off
	auto_https disable_redirects
	default_bind 127.0.0.1
	local_certs
	skip_install_trust
}}
import "{_SHIPPED}"
"""


def _shakes_hands(port, root):
    try:
        with socket.create_connection(("127.0.0.1", port)) as plain:
            trusting = ssl.create_default_context(cafile=root)
            trusting.wrap_socket(plain, server_hostname="localhost").close()
    except OSError:
        return False
    return True


@contextmanager
def tls_proxy(folder, port, upstream_port):
    """Serve https://localhost:PORT."""
    folder.mkdir()
    (folder / "Caddyfile").write_text(_CONFINED)
    env = {
        **dict.fromkeys(("HOME", "XDG_DATA_HOME", "XDG_CONFIG_HOME"), str(folder)),
        "STRATA_HOST": f"localhost:{port}",
        "STRATA_SERVERS": f"127.0.0.1:{upstream_port}",
    }
    log = folder / "log"
    root = folder / "caddy/pki/authorities/local/root.crt"
    command = [installed("caddy"), "run"]
    with (
        log.open("wb") as errors,
        subprocess.Popen(command, cwd=folder, env=env, stderr=errors) as process,
    ):
        try:
            eventually(lambda: process.poll() is not None or _shakes_hands(port, root))
            assert process.poll() is None, log.read_text()
            yield
        finally:
            process.kill()
