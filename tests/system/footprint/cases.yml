# `Case` in cases.rs explains the fields.

sound:
  removed:
    - directory:/opt/shop
    - file:/etc/shop.key
    - line:/etc/hosts
    - line:/var/spool/cron/crontabs/root
    - package:tree
    - user:ann

files:
  given: echo Welcome | tee /etc/motd /etc/issue /etc/issue.net
  removed: [file:/etc/shop.conf, directory:/opt/shop, line:/etc/motd, line:/etc/issue]
  left:
    "file:/etc/shop [*] 'old'.conf": Write the settings
    file:/usr/local/bin/shop: Link the program
    directory:/srv/shop: Make the folders
    line:/etc/hosts: Name the database
    line:/etc/bash.bashrc: Set the prompt
    line:/etc/shop.env: Set the port
    line:/etc/issue.net: Overwrite the banners
  seen_as: {line:/etc/shop.env: file:/etc/shop.env}

# The playbook is sound. Only the edit leaves things.
rotation:
  host: {ansible_user: deploy, ansible_become: true, ansible_pipelining: false}
  given: |
    useradd --create-home ops
    runuser -u ops -- sh -c 'umask 077; mkdir ~/.ssh; echo ssh-ed25519 AAAAtheirs ops >~/.ssh/authorized_keys'
  edit: {key: AAAAnew, admin: bob}
  removed: [user:bob, file:/etc/sudoers.d/bob]
  left:
    line:/home/ops/.ssh/authorized_keys: Authorise the key
    user:ann: Manage the admin
    file:/etc/sudoers.d/ann: Let the admin in
  mend:
    by_hand: userdel ann; rm /etc/sudoers.d/ann; sed -i /AAAAold/d /home/ops/.ssh/authorized_keys

accounts:
  removed: [user:bob, group:buyers, directory:/home/bob]
  left:
    user:ann: Add Ann
    group:sellers: Add the groups
    user:deploy: Make deploy staff
    line:/var/spool/cron/crontabs/root: Schedule the jobs

apt_and_pip:
  given: wheel
  removed: [package:tree]
  left: {package:jq: Install the tools, package:greeter: Install the library}
  stays: [package:libjq1, package:libonig5]

dnf:
  given: rpms
  left: {package:shop: Install the shop}
  stays: [package:shop-data]

systemd:
  system: Systemd
  given: daemon
  removed:
    - unit:tilld.service
    - file:/etc/systemd/system/shopd.service
    - file:/etc/systemd/system/tilld.service
    - file:/etc/systemd/system/multi-user.target.wants/shopd.service
    - file:/etc/systemd/system/multi-user.target.wants/tilld.service
  left: {unit:shopd.service: Write the units}
  mend: {by_hand: systemctl stop shopd}

supervisord:
  given: daemon; supervised
  removed: [file:/etc/supervisor/conf.d/shop.conf, line:/etc/supervisor/conf.d/guest.conf, process:tilld]
  left: {process:shopd: Write the program, process:titled: Write the program}
  mend: {by_hand: supervisorctl update}

commands:
  given: daemon
  removed: [file:/run/shopd.pid]
  left:
    file:/etc/shop-unnamed.conf: Run the installer
    file:/etc/shop-quiet.conf: Write quietly
    file:/etc/shop-script.conf: Run the script
    file:/etc/shop-async.conf: Write in the background
    file:/etc/shop-handler.conf: Note the change
    process:shopd: Start the daemon
  mend: {by_hand: rm /etc/shop-*.conf; pkill --exact shopd}

become_user:
  host: {ansible_user: deploy, ansible_become: true}
  given: install -d -m 1777 /srv/drop
  removed: [user:app, directory:/home/app]
  left: {file:/srv/drop/report: Write as the account}
  mend: keep

without_root:
  playbook: named
  host: {ansible_user: deploy}
  given: daemon; install -d -m 1777 /srv/drop
  removed: [file:/srv/drop/settings]
  left:
    file:/srv/drop/key: Make the key
    line:/var/spool/cron/crontabs/deploy: Schedule the job
    process:shopd: Start the daemon

without_fanotify:
  playbook: named
  system: WithoutFanotify
  given: daemon; mkdir /srv/drop
  removed: [file:/srv/drop/settings]
  left:
    file:/srv/drop/key: Make the key
    line:/var/spool/cron/crontabs/root: Schedule the job
    process:shopd: Start the daemon

renamed_database:
  given: service postgresql start
  edit: {database: store}
  removed: [call:postgresql_db/store]
  left: {call:postgresql_db/shop: Manage the database}
  mend: {by_hand: runuser -u postgres dropdb shop}
