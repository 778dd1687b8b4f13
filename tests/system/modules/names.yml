# Each task is named for the built-in whose rules it must follow, or `other`. None of them runs.
- hosts: localhost
  gather_facts: false
  tasks:
    # Built-ins, and short names that Ansible redirects.
    - when: false
      block:
        - {name: file, file: {}}
        - {name: file, ansible.builtin.file: {}}
        - {name: file, ansible.legacy.file: {}}
        - {name: service, service: {}}
        - {name: shell, shell: ls}
        - {name: lineinfile, authorized_key: {}}
        - {name: replace, community.general.ini_file: {}}
        - {name: package, apk: {}}
        - {name: service, win_service: {}}
        - {name: copy, win_copy: {}}
        - {name: raw, action: '{{ tool }}', vars: {tool: kubernetes.core.k8s_exec}}
        - {name: raw, acme.cloud.launch: {}}

    # Namesakes in a collection, in `library/` and in `action_plugins/`.
    - when: false
      block:
        - {name: other, acme.cloud.service: {}}
        - {name: other, acme.cloud.file: {}}
        - {name: other, acme.cloud.stat: {}}
        - {name: other, find: {}}
        - {name: other, ansible.legacy.find: {}}
        - {name: find, ansible.builtin.find: {}}
        - {name: other, ini_file: {}}
        - {name: other, fail: {}}
        - {name: fail, ansible.builtin.fail: {}}

    # A built-in action runs whatever module has its name, or none at all.
    - when: false
      block:
        - {name: other, ansible.builtin.copy: {}}
        - {name: other, ansible.builtin.template: {}}
        - {name: set_fact, set_fact: {a: b}}

    # The keyword comes first, but an action comes before a module.
    - when: false
      collections: [acme.cloud, containers.podman]
      block:
        - {name: other, file: {}}
        - {name: other, stat: {}}
        - {name: service, service: {}}
        - {name: raw, podman_container_exec: {}}

    # Commands.
    - when: false
      block:
        - {name: raw, containers.podman.podman_container_exec: {}}
        - {name: raw, community.docker.docker_container_exec: {}}
        - {name: raw, community.docker.docker_compose_v2_run: {}}
        - {name: raw, arista.eos.eos_command: {}}
        - {name: raw, cisco.ios.ios_command: {}}
        - {name: raw, community.routeros.command: {}}
        - {name: raw, ansible.netcommon.cli_command: {}}
        - {name: raw, ansible.netcommon.netconf_rpc: {}}
        - {name: raw, ansible.netcommon.telnet: {}}
        - {name: raw, ansible.netcommon.net_put: {}}
        - {name: raw, ansible.utils.cli_parse: {command: reload}}
        - {name: raw, community.postgresql.postgresql_query: {}}
        - {name: raw, community.general.mssql_script: {}}
        - {name: raw, netapp.ontap.na_ontap_rest_cli: {}}
        - {name: raw, amazon.aws.lambda_execute: {}}
        - {name: raw, community.windows.win_psexec: {}}
        - {name: raw, acme.cloud.tool_command: {}}
        - {name: raw, acme.cloud.tool_exec: {state: present}}
        - {name: raw, deploy_script: {}}
        - {name: shell, ansible.windows.win_powershell: {}}
        - {name: uri, ansible.windows.win_uri: {}}
        - {name: uri, cisco.aci.aci_rest: {}}

    # These are only named like commands.
    - when: false
      block:
        - {name: other, telekom_mms.icinga_director.icinga_command: {}}
        - {name: other, telekom_mms.icinga_director.icinga_command_template: {}}
        - {name: other, community.zabbix.zabbix_script: {}}
        - {name: other, f5networks.f5_modules.bigip_cli_script: {}}
        - {name: other, check_point.mgmt.cp_mgmt_service_rpc: {}}
        - {name: other, vultr.cloud.startup_script: {}}
        - {name: other, pcg.alpaca_operator.alpaca_command: {}}
        - {name: other, ansible.netcommon.cli_config: {}}
        - {name: other, cisco.ucs.ucs_query: {}}
        - {name: other, acme.cloud.tool_command: {state: present}}
        - {name: stat, ansible.utils.cli_parse: {text: up}}

    # Counterparts for Windows and for networks.
    - when: false
      block:
        - {name: file, ansible.windows.win_file: {}}
        - {name: template, ansible.windows.win_template: {}}
        - {name: stat, ansible.windows.win_stat: {}}
        - {name: reboot, ansible.windows.win_reboot: {}}
        - {name: wait_for, ansible.windows.win_wait_for: {}}
        - {name: package, ansible.windows.win_package: {}}
        - {name: package, chocolatey.chocolatey.win_chocolatey: {}}
        - {name: unarchive, community.windows.win_unzip: {}}
        - {name: wait_for, ansible.netcommon.net_ping: {}}
        - {name: stat, ansible.netcommon.netconf_get: {}}
