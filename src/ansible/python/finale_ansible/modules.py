"""What a module is to the rules, told from its resolved full name. Pure functions, without Ansible.

The rules name built-in modules. Another module follows the rules of one only as its counterpart, which is listed here.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass

BUILTIN = "ansible.builtin"
# The kind of a module that no rule names.
OTHER = "other"
# The kind of one that makes nothing lasting, and would act in check mode too.
CHORE = "chore"

# By collection, the kind of each module. Any reader is like `stat`. A command that takes no `creates` is like `raw`,
# and so is a module that declares check mode and then acts all the same.
COUNTERPARTS = {
    "ansible.netcommon": {
        **dict.fromkeys(("grpc_get", "netconf_get", "restconf_get"), "stat"),
        **dict.fromkeys(("net_get", "net_put"), "raw"),
        "net_ping": "wait_for",
    },
    "ansible.posix": {"authorized_key": "lineinfile"},
    "ansible.windows": {
        **{name: name for name in ("async_status", "setup", "slurp")},
        **{f"win_{name}": name for name in ("command", "shell", "uri", "service", "package", "reboot", "wait_for")},
        **{f"win_{name}": name for name in ("file", "copy", "template", "get_url", "tempfile", "user")},
        **dict.fromkeys(("win_find", "win_ping", "win_reg_stat", "win_stat", "win_whoami"), "stat"),
        **dict.fromkeys(("win_feature", "win_optional_feature"), "package"),
        "win_powershell": "shell",
    },
    "azure.azcollection": {"azure_rm_containerregistrytokenpassword": "raw"},
    "check_point.mgmt": {"cp_mgmt_show_commands": "stat"},
    "chocolatey.chocolatey": {"win_chocolatey": "package"},
    "cisco.aci": {"aci_rest": "uri"},
    "cisco.ios": {"ios_ping": "wait_for"},
    "cisco.iosxr": {"iosxr_ping": "wait_for"},
    "cisco.mso": {"mso_rest": "uri"},
    "cisco.nxos": {"nxos_ping": "wait_for", "nxos_reboot": "reboot"},
    "community.general": {
        **dict.fromkeys(("apk", "homebrew", "pacman", "pkgng", "zypper"), "package"),
        **dict.fromkeys(("irc", "mqtt", "sendgrid", "twilio"), CHORE),
        "imc_rest": "raw",
        "ini_file": "replace",
        "supervisorctl": "service",
    },
    "community.mongodb": {"mongodb_shutdown": "raw"},
    "community.routeros": {"api": "raw"},
    "community.sap_libs": {"sap_pyrfc": "raw"},
    "community.windows": {
        **dict.fromkeys(("win_file_version", "win_scheduled_task_stat"), "stat"),
        **dict.fromkeys(("win_psmodule", "win_scoop"), "package"),
        "win_lineinfile": "lineinfile",
        "win_nssm": "service",
        "win_unzip": "unarchive",
        "win_wait_for_process": "wait_for",
    },
    "dellemc.enterprise_sonic": {"sonic_api": "uri"},
    "fortinet.fortimanager": {"fmgr_generic": "raw"},
    "fortinet.fortios": {"fortios_json_generic": "raw"},
    "infoblox.nios_modules": {"nios_restartservices": CHORE},
    "junipernetworks.junos": {"junos_ping": "wait_for"},
    "netapp.ontap": {"na_ontap_restit": "uri"},
    # It manages a thing called a command, and has its `state` a level down.
    "pcg.alpaca_operator": {"alpaca_command": OTHER},
    "theforeman.foreman": {"registration_command": OTHER},
    "vyos.vyos": {"vyos_ping": "wait_for"},
    "wti.remote": {"cpm_config_restore": "raw"},
}
RUNS = re.compile(r"(.*_)?(exec|execute|psexec|powershell|raw|expect|telnet|invoke|nonquery)")
# A module of such a name may instead manage a thing that is called so, like `icinga_command`.
RUNS_OR_MANAGES = re.compile(r"(.*_)?(commands?|cmd|shell|script|cli|rpc|run)|.*(sql|db)_query")


@dataclass(frozen=True)
class Module:
    # As Ansible resolves it. One from `library/` or `action_plugins/` is in `ansible.legacy`.
    name: str
    # The last part of the name as the task has it, which is what stored digests are made of.
    written: str
    # The built-in module whose rules it follows, or OTHER or CHORE.
    kind: str

    @property
    def is_builtin(self) -> bool:
        return self.name.startswith(f"{BUILTIN}.")

    @property
    def is_for_windows(self) -> bool:
        return self.name.rpartition(".")[2].startswith("win_")


def kind_of(name: str, arguments: Mapping[str, object], has_state: Callable[[], bool]) -> str:
    """`has_state` tells whether the module can make a thing absent. It is slow, and asked only where it decides."""
    collection, _, short = name.rpartition(".")
    if collection == BUILTIN:
        return short
    if kind := COUNTERPARTS.get(collection, {}).get(short):
        return kind
    if name == "ansible.utils.cli_parse":
        return "raw" if "command" in arguments else "stat"
    if name == "community.general.github_release" and arguments.get("action") != "latest_release":
        return "raw"
    runs = RUNS.fullmatch(short) or (RUNS_OR_MANAGES.fullmatch(short) and not has_state())
    return "raw" if runs else OTHER
