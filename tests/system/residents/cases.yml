# Each case has a Debian host of its own, which `given` prepares. `tasks` run there as `deploy`, through sudo, and then
# `look` has to give `see`. `only_in_residents` must be true with residents, and false the plain way.
- name: ordinary tasks take one sudo, and have a terminal
  given: echo 'Defaults logfile=/var/log/sudo' >/etc/sudoers.d/log
  tasks:
    - setup: {gather_subset: "!all"}
    - file: {path: /srv/a, state: directory}
    - copy: {dest: /srv/a/small, content: "{{ ansible_facts.user_id }} é", validate: grep root %s}
    - {copy: {dest: /srv/a/refused, content: x, validate: grep root %s}, register: refused, ignore_errors: true}
    - copy: {dest: /srv/a/large, content: "{{ 'x' * 2000000 }}"}
    - {stat: {path: "/srv/a/{{ item }}"}, loop: [small, large], register: files}
    - {shell: "test -t 0 && pwd && umask && printf '\\n~.\\n\\003'", register: said}
    - {command: grep -c COMMAND /var/log/sudo, register: sudos}
  look:
    - "{{ files.results | map(attribute='stat') | map('dict2items') | map('selectattr', 'key', 'in', ['size', 'mode', 'uid']) | map('items2dict') }}"
    - "{{ refused.msg }}"
    - "{{ said.stdout }}"
  see: [[{size: 7, mode: "0644", uid: 0}, {size: 2000000, mode: "0644", uid: 0}], failed to validate, "/home/deploy\n0022\n\n~.\n\x03"]
  only_in_residents: "{{ sudos.stdout == '1' }}"

- name: a password, and requiretty
  given: &by_password |
    echo deploy:sesame | chpasswd
    printf 'Defaults requiretty, timestamp_timeout=0, passwd_tries=2\ndeploy ALL=(ALL) ALL\n' >/etc/sudoers.d/deploy
    sed -i 's/pam_unix.so/& nodelay/' /etc/pam.d/common-auth
  host: {ansible_become_password: sesame}
  tasks:
    - &where {shell: "tr -d '\\0' </proc/$PPID/cmdline", register: where}
    - {command: id -un, register: me}
    - {ping: {}, vars: {ansible_become_password: wrong}, register: wrong, ignore_errors: true}
    - {ping: {}, vars: {ansible_become_password: ""}, register: missing, ignore_errors: true}
    - {shell: "echo deploy:other | chpasswd"}
    - {ping: {}, register: outdated, ignore_errors: true}
  look: ["{{ me.stdout }}", "{{ [wrong, outdated] | map(attribute='msg') | select('search', 'Incorrect sudo password') | length == 2 }}", "{{ 'Missing sudo password' in missing.msg }}"]
  see: [root, true, true]
  only_in_residents: &in_resident "{{ 'finale-resident' in where.stdout }}"

- name: a password where the user has turned pipelining on, which leaves no terminal
  given: "echo deploy:sesame | chpasswd; echo 'deploy ALL=(ALL) ALL' >/etc/sudoers.d/deploy"
  host: {ansible_become_password: sesame, ansible_pipelining: true}
  tasks: [*where, {shell: "test -t 0 || id -un", register: me}]
  look: "{{ me.stdout }}"
  see: root
  only_in_residents: *in_resident

- name: a sudoers file that allows only some commands
  given: |
    for module in stat copy; do
      echo "deploy ALL=(root) NOPASSWD: /bin/sh -c echo BECOME-SUCCESS-* ; /usr/bin/python3 */AnsiballZ_$module.py"
    done >/etc/sudoers.d/deploy
  tasks:
    - {copy: {dest: /srv/allowed, content: x}, register: copied}
    - {template: {dest: /srv/no/folder, src: /etc/debian_version}, ignore_errors: true}
    - {command: id, register: denied, ignore_errors: true}
  look: ["{{ copied.owner }}", "{{ denied.failed }}"]
  see: [root, true]

- name: sudo's rules change, and then let the user in no more
  tasks:
    - copy: {dest: /etc/sudoers.d/umask, content: "Defaults umask=0027\n"}
    - {shell: umask, register: mask}
    - file: {path: /etc/sudoers.d/deploy, state: absent}
    - {ping: {}, register: denied, ignore_errors: true}
  look: ["{{ mask.stdout }}", "{{ denied.failed }}"]
  see: ["0027", true]

- name: async, and environment
  given: mkdir /opt/lib; echo 'import os; os.environ["SITE"] = "customised"' >/opt/lib/sitecustomize.py
  tasks:
    - {command: id -un, async: 60, poll: 1, register: waited}
    - {async_status: {jid: "{{ waited.ansible_job_id }}", mode: cleanup}, failed_when: false}
    - {command: printenv WORD, environment: {WORD: "it's $HOME é\n`id`"}, register: given}
    - {shell: 'echo "<$WORD>"', register: afterwards}
    - {command: printenv SITE, environment: {PYTHONPATH: /opt/lib}, register: at_start}
    - {tempfile: {}, environment: {TMPDIR: /opt}, register: temporary}
    - {ping: {}, environment: {no-name: x}, register: refused, ignore_errors: true}
    - <<: *where
      environment: {WORD: any}
  look: ["{{ waited.stdout }}", "{{ given.stdout }}", "{{ afterwards.stdout }}", "{{ at_start.stdout }}", "{{ temporary.path | dirname }}", "{{ refused.failed }}"]
  see: [root, "it's $HOME é\n`id`", "<>", customised, /opt, true]
  only_in_residents: *in_resident

- name: groups that are added in mid-run, and a user who is removed after its tasks
  given: useradd --create-home app
  host: {ansible_python_interpreter: auto_silent}
  tasks:
    - {command: id -Gn, become_user: app, register: before}
    - {command: id -Gn, become: false}
    - command: gpasswd -a app users
    - {command: id -Gn, become_user: app, register: after}
    - {copy: {dest: /home/app/own, content: x}, become_user: app, register: own}
    - user: {name: app, state: absent, remove: true}
    - command: gpasswd -a deploy users
    - {command: id -Gn, become: false, register: same_session}
    - meta: reset_connection
    - {command: id -Gn, become: false, register: new_session}
    - *where
  look: "{{ [before, after, same_session, new_session] | map(attribute='stdout') + [own.owner] }}"
  see: [app, app users, deploy, deploy users, app]
  only_in_residents: *in_resident

- name: a connection that has been idle for longer than its ControlPersist
  host: {ansible_ssh_args: -o ControlMaster=auto -o ControlPersist=2s}
  tasks:
    - command: gpasswd -a deploy users
    - pause: {seconds: 4}
    - {command: id -Gn, become: false, register: later}
  look: "{{ later.stdout }}"
  see: deploy users

- name: a reboot
  given: |
    echo 1 >/run/boot
    printf '#!/bin/sh\necho 2 >/run/boot; pkill -KILL -x "sshd|python3"\n' >/usr/local/sbin/restart; chmod +x /usr/local/sbin/restart
  tasks:
    - ping: {}
    - {reboot: {reboot_command: /usr/local/sbin/restart, boot_time_command: cat /run/boot}, register: rebooted}
    - *where
  look: "{{ rebooted.rebooted }}"
  see: true
  only_in_residents: *in_resident

- name: a task that kills its Python, and one that times out
  tasks:
    - {command: pkill python3, register: killed, ignore_errors: true}
    - {command: sleep 3, timeout: 1, register: late, ignore_errors: true}
    - *where
  look: ["{{ killed.failed }}", "{{ late.failed }}"]
  see: [true, true]
  only_in_residents: *in_resident

- name: a remote_tmp that is not there yet, a file that validates itself, and a Python behind a wrapper
  given: printf '#!/bin/sh\nCHOSEN=$CHOICE exec python3 "$@"\n' >/opt/python; chmod +x /opt/python
  host: {ansible_remote_tmp: $HOME/own/tmp, ansible_python_interpreter: /opt/python}
  tasks:
    - {copy: {dest: /srv/script, content: "#!/bin/sh\n", validate: "%s"}, register: copied}
    - {stat: {path: /home/deploy/own/tmp}, register: made}
    - {command: printenv CHOSEN, environment: {CHOICE: other}, register: chosen}
    - *where
  look: ["{{ copied.mode }}", "{{ made.stat.pw_name }}", "{{ chosen.stdout }}"]
  see: ["0644", deploy, other]
  only_in_residents: *in_resident

- name: a host without Python, which then gets one
  given: mv /usr/bin/python3 /usr/bin/hidden
  tasks:
    - {ping: {}, register: without, ignore_errors: true}
    - raw: mv /usr/bin/hidden /usr/bin/python3
    - {ping: {}, register: later}
  look: ["{{ without.failed }}", "{{ later.ping }}"]
  see: [true, pong]

- name: a package that Python reads as it starts, and a module that starts anew under another Python
  given: python3 -m venv --without-pip /opt/env
  host: {ansible_python_interpreter: /opt/env/bin/python}
  tasks:
    - shell: cd /opt/env/lib/*/site-packages && echo "import os; os.environ['NEW'] = 'read'" >new.pth
    - {command: printenv NEW, register: new}
    - {apt: {name: tree}, register: installed}
    - *where
  look: ["{{ new.stdout }}", "{{ installed.changed }}"]
  see: [read, true]
  only_in_residents: *in_resident
