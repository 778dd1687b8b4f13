"""Has the transport and a method name of `ssh` but nothing else of it, and hands its work to `local`."""

from ansible.plugins.connection import ConnectionBase
from ansible.plugins.loader import connection_loader


class Connection(ConnectionBase):
    transport = "ssh"
    has_pipelining = True

    def _connect(self):
        self._connected = True
        self.local = connection_loader.get("local", self._play_context, "/dev/null")
        return self

    def _build_command(self, line):
        return f"true; {line}"

    def exec_command(self, cmd, in_data=None, sudoable=True):
        return self._connect().local.exec_command(cmd=self._build_command(cmd), in_data=in_data, sudoable=sudoable)

    def put_file(self, in_path, out_path):
        self._connect().local.put_file(in_path, out_path)

    def fetch_file(self, in_path, out_path):
        self._connect().local.fetch_file(in_path, out_path)

    def close(self):
        self._connected = False
