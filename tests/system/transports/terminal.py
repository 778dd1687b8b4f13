"""The prompt of a shell, for network_cli."""

import re

from ansible.plugins.terminal import TerminalBase


class TerminalModule(TerminalBase):
    terminal_stdout_re = (re.compile(rb"[$#] $"),)
    terminal_stderr_re = ()
