#!/bin/sh
# Process 1 of new namespaces: makes a copy in memory of the Debian root $1 their root, and lives until stdin closes.
# Every process, mount and file of the system ends with it.
set -eu
# The mount is private to these namespaces, so any folder will do.
mount -t tmpfs scratch /mnt
cd /mnt
mkdir base changes work root
mount --bind "$1" base
mount -t overlay -o lowerdir=base,upperdir=changes,workdir=work debian root
# Read-only, so that no playbook can change a setting of the machine's kernel.
mount -t proc -o ro proc root/proc
for device in null zero full random urandom; do
  mount --bind "/dev/$device" "root/dev/$device"
done
mount -t tmpfs shm root/dev/shm
cd root
pivot_root . mnt
umount --lazy /mnt
hostname debian
ip link set lo up

echo booted
# While it waits for a child, the shell also reaps the daemons that end.
cat
exit
