#!/bin/sh
# Serves the connection on standard input as a machine of its own, whose one user is `deploy`. It runs in new user,
# mount and PID namespaces, so it needs no privilege, and nothing that it mounts is seen outside.
set -e
host=$1 disk=$2 sshd=$3

mount --bind "$host/passwd" /etc/passwd
mount --bind "$host/group" /etc/group
mount -t devpts -o newinstance,ptmxmode=0666 devpts /dev/pts

# Only the machine's root gets through a folder without permissions.
mount -t tmpfs -o mode=000 tmpfs "$host/private"
mkdir "$host/private/disk"
mount --bind "$disk" "$host/private/disk"

unshare --map-user=1000 --map-group=1000 "$sshd" -i -f "$host/sshd_config" -E "$host/log"
