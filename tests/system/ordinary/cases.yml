# For each playbook of this folder: what it makes, and the one edit that breaks a removal in its twin.
# `given` may use the functions of given.sh.

accounts:
  makes:
    account: id alice
    key: test -s /home/alice/.ssh/authorized_keys
    sudo: grep alice /etc/sudoers
  twin: {replace: "remove: true", with: "", leaves: key, reason: Leftover, task: Add SSH keys}

apt_repository:
  given: serve; cp /usr/share/keyrings/debian-archive-keyring.gpg vendor.gpg
  makes:
    key: test -e /etc/apt/keyrings/vendor.gpg
    source: grep -r vendor /etc/apt/sources.list.d
  twin:
    replace: "path: /etc/apt/keyrings/vendor.gpg"
    with: "path: /usr/share/keyrings/vendor.gpg"
    leaves: key
    reason: Leftover
    task: Download the signing key

archive:
  given: release; serve
  makes:
    download: test -e /tmp/tool.tar.gz
    files: test -e /opt/tool-1.2
    link: test -L /usr/local/bin/tool
  twin: {replace: "- /opt/tool-{{ version }}", with: "- /opt/tool", leaves: files, reason: Leftover, task: Unpack it}

build_from_source:
  given: repository
  makes:
    program: test -e /usr/local/bin/tool
    source: test -e /usr/local/src/tool
  twin: {replace: "- /usr/local/bin/tool", with: "", leaves: program, reason: Leftover, task: Build and install}

cli_guarded:
  makes:
    setting: grep mirror /etc/gitconfig
  twin: {replace: --system --unset, with: --global --unset, leaves: setting, reason: Leftover, task: Set it}

config_lines:
  makes:
    default: grep PGSERVICE /etc/environment
    hosts: grep db1 /etc/hosts
    service: grep db1 /etc/postgresql-common/pg_service.conf
  twin:
    replace: "db2\n        state: \"{{ state }}\""
    with: db2
    leaves: hosts
    reason: Leftover
    task: Name the database servers

cron:
  makes:
    job: crontab -l | grep backup
    script: test -e /usr/local/sbin/backup
  twin:
    replace: "path: /usr/local/sbin/backup"
    with: "path: /usr/local/bin/backup"
    leaves: script
    reason: Leftover
    task: Install the script

downloaded_binary:
  given: release; serve
  makes:
    program: test -e /usr/local/bin/tool
  twin:
    replace: "path: /usr/local/bin/tool"
    with: "path: /usr/bin/tool"
    leaves: program
    reason: Leftover
    task: Download the latest build

downloaded_package:
  given: package; serve
  makes:
    download: test -e /var/cache/agent.deb
    package: dpkg --status vendor-agent
  twin: {replace: "name: vendor-agent", with: "name: agent", leaves: package, reason: Leftover, task: Install it}

git_checkout:
  given: repository
  makes:
    account: id app
    code: test -e /srv/app/current/tool
  twin: {replace: "remove: true", with: "", leaves: code, reason: Leftover, task: Check out the code}

installer_script:
  makes:
    agent: test -e /opt/agent
  twin: {replace: "removes: /opt/agent", with: "removes: /opt/agentd", leaves: agent, reason: Leftover, task: Install}

nginx_site:
  given: apt-get -qq install nginx; service nginx start
  makes:
    link: test -L /etc/nginx/sites-enabled/shop
    site: test -e /etc/nginx/sites-available/shop
  twin: {replace: ", sites-available]", with: "]", leaves: site, reason: Leftover, task: Write the site}

package_and_service:
  makes:
    configuration: test -e /etc/memcached.conf
    daemon: pgrep memcached
    program: test -e /usr/bin/memcached
  twin: {replace: "purge: true", with: "", leaves: configuration, reason: Leftover, task: Set the cache size}

pip_system:
  given: wheel
  makes:
    package: python3 -I -c 'import greeter'
  twin:
    replace: "name: greeter"
    with: "name: \"{{ 'greeter' if state == 'present' else 'python-greeter' }}\""
    leaves: package
    reason: Leftover
    task: Manage the package

pip_virtualenv:
  given: wheel
  makes:
    package: ls /opt/reports/lib/*/site-packages/greeter.py
  twin:
    replace: "path: /opt/reports"
    with: "path: /opt/report"
    leaves: package
    reason: Leftover
    task: Install the packages

postgresql_cli:
  given: service postgresql start
  makes:
    database: sudo -u postgres psql -d reports -c ''
  twin:
    replace: --if-exists {{ database }}
    with: --if-exists {{ database }}_db
    leaves: database
    reason: Unobservable
    task: Drop the database

postgresql_modules:
  given: service postgresql start
  makes:
    database: sudo -u postgres psql -d shop -c ''
    user: sudo -u postgres psql -c 'SET ROLE shop'
  twin:
    replace: "example\n        state: \"{{ state }}\""
    with: example
    leaves: user
    reason: Leftover
    task: Manage the user

rest_guarded:
  given: serve
  makes:
    project: test -e /srv/www/api/projects/shop
  twin:
    replace: "{{ project }}\"\n        method: DELETE"
    with: "{{ project | upper }}\"\n        method: DELETE"
    leaves: project
    reason: Unobservable
    task: Delete the project

rest_unguarded:
  given: serve
  makes:
    record: test -e /srv/www/api/records/shop
  fix: "confirm: Trust"
  twin:
    replace: "records/shop\n        method: DELETE"
    with: "record/shop\n        method: DELETE"
    leaves: record
    reason: Unobservable
    task: Delete the record

service_account:
  makes:
    account: id deploy
    group: getent group releases
  twin:
    replace: name=deploy state=absent
    with: name=deployer state=absent
    leaves: account
    reason: Leftover
    task: Create the account

tls_certificate:
  makes:
    certificate: test -e /etc/ssl/sites/shop.example.com.pem
  twin:
    replace: "{{ site }}.*"
    with: "{{ site }}.crt"
    leaves: certificate
    reason: Leftover
    task: Generate the key and the certificate
