#!/bin/sh
# Runs in a system, and prints what it has beside plain files: a thing on each line, and after a tab what tells it from
# a namesake. `owned:` lines are the paths of packages.
cd /
# A unit stands for its processes. The list is taken first, when this script has no other process.
processes=$(ps -eo stat=,unit:64=,comm=)
echo "$processes" | awk '$1 !~ /^Z/ && $2 ~ /^(-|ssh-sessions.service)$/ && $3 != "sshd" {print "process:" $3}'
if [ -d /run/systemd/system ]; then
  systemctl list-units --state=active --type=service,timer --plain --no-legend | awk '{print "unit:" $1}'
fi

dpkg-query --show --showformat='${db:Status-Status} package:${Package}\n' | sed -n 's/^installed //p'
# dpkg knows some paths by the links that lead into /usr.
sed -E 's,^/(s?bin|lib),/usr&,; s/^/owned:/' /var/lib/dpkg/info/*.list
if [ -f /var/lib/rpm/rpmdb.sqlite ]; then
  rpm --query --all --queryformat 'package:%{NAME}\n[owned:%{FILENAMES}\n]'
fi
find /usr/local/lib -name '*.dist-info' -printf '%f\n' | sed 's/-.*//; s/^/package:/'

awk -F: '{print "user:" $1}' /etc/passwd
awk -F: '{print "group:" $1; for (n = split($4, members, ","); n; n--) print "user:" members[n] "\t" $1}' /etc/group
find /var/spool/cron/crontabs -type f -exec awk '/^[^#]/ {print "line:" FILENAME "\t" $0}' {} +

if pg_isready --quiet; then
  runuser -u postgres -- psql -XAtc "SELECT 'call:postgresql_db/' || datname FROM pg_database"
fi
