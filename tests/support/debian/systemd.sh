#!/bin/sh
# Process 1 of a system, at the root of a cgroup namespace: becomes systemd, with no way to change the machine.
set -eu
# systemd writes to the folders of processes. All else in /proc that can be written to is the machine's.
mount -o remount,rw /proc
find /proc -mindepth 1 -maxdepth 1 ! -name '[0-9]*' \( -type d -o -type f -perm /222 \) \
  -exec mount --bind -o ro {} {} \;
mount -t sysfs -o ro sysfs /sys
mount -t cgroup2 cgroup /sys/fs/cgroup
mount -t tmpfs -o mode=755 run /run
# Units with a private /tmp expect it. Since pivot_root, no mount has a peer outside.
mount --make-rshared /

# A usual boot sets up the kernel, devices and timers. This one starts only the journal and the bus.
rm -r /etc/systemd/system/*.wants /lib/systemd/system/*.target.wants /lib/systemd/system-generators
mkdir /etc/systemd/system/multi-user.target.wants
for unit in systemd-journald.service dbus.service; do
  ln -s "/lib/systemd/system/$unit" /etc/systemd/system/multi-user.target.wants
done
systemd-id128 new >/etc/machine-id
echo debian >/etc/hostname

echo booted
rights=-all,+chown,+dac_override,+dac_read_search,+fowner,+fsetid,+kill,+setgid,+setuid,+setpcap,+setfcap
rights=$rights,+net_bind_service,+sys_admin,+sys_chroot,+sys_ptrace,+sys_resource,+audit_write,+ipc_lock,+perfmon
export container=finale
exec setpriv --bounding-set "$rights" /lib/systemd/systemd --unit=multi-user.target >/dev/null 2>&1
