ansible_host: 127.0.0.1
ansible_port: "{{ lookup('env', 'PORT_' ~ inventory_hostname[-1]) }}"
ansible_ssh_common_args: "-o ProxyJump={{ lookup('env', 'BASTION') }}"
ansible_become_password: "{{ vault_sudo_password }}"
color: all
workers: 1
ports: {80: plain, 443: secure}
