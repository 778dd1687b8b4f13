#!/bin/sh
# The layer that `pip install $2` adds to the Debian root $1.
mkdir result work root
mount -t overlay -o "lowerdir=$1,upperdir=result,workdir=work,index=off,metacopy=off" layer root
# pip reaches its index as it does on this machine.
for path in /etc/resolv.conf /etc/hosts /etc/ssl/certs /dev; do mount --bind -o ro "$path" "root$path"; done
chroot root pip install --quiet --no-cache-dir --break-system-packages --root-user-action ignore "$2"
umount --recursive root
