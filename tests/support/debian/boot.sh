#!/bin/sh
# Process 1 of new namespaces: makes a copy in memory of the Debian root $1 their root, and lives until stdin closes.
# Every process, mount and file of the system ends with it. $2 has options for the overlay.
# Given a cgroup $3 and a script $4, it moves into the one and becomes the other.
set -eu
[ $# = 2 ] || echo 0 >"$3/cgroup.procs"
# The mount is private to these namespaces, so any folder will do.
mount -t tmpfs -o nr_inodes=0 scratch /mnt
cd /mnt
mkdir base changes work root
mount --bind "$1" base
mount -t overlay -o "lowerdir=base,upperdir=changes,workdir=work,$2" debian root
# Read-only, so that no playbook can change a setting of the machine's kernel.
mount -t proc -o ro proc root/proc

# Only harmless devices, and terminals of its own.
mount -t tmpfs -o mode=755 dev root/dev
mkdir root/dev/pts root/dev/shm root/dev/upper
cp -a /dev/null /dev/zero /dev/full /dev/random /dev/urandom /dev/tty base/dev/fd base/dev/std* root/dev
mount -t devpts -o newinstance,ptmxmode=666 pts root/dev/pts
ln -s pts/ptmx root/dev/ptmx
mount -t tmpfs shm root/dev/shm
# For `residue`. Nothing that searches a host's files looks in /dev.
mount --bind -o ro changes root/dev/upper

cd root
pivot_root . mnt
umount --lazy /mnt
hostname debian
ip link set lo up

[ $# = 2 ] || exec unshare --cgroup sh -c "$4"
echo booted
# While it waits for a child, the shell also reaps the daemons that end.
cat
exit
