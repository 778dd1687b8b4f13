#!/bin/sh
# Process 1 of the node: makes its root and its network, starts containerd, and lives until stdin closes.
# Of this machine's files, it can write only to $STATE and $OUTSIDE.
set -eu
mount -t tmpfs -o nr_inodes=0 scratch /mnt
cd /mnt
mkdir changes work root
mount -t overlay -o "lowerdir=$RUNTIME:$DEBIAN,upperdir=changes,workdir=work" node root
cd root

share() { mkdir -p ".$3" && mount --bind -o "$1" "$2" ".$3"; }
share ro "$CACHE" "$CACHE"
share rw "$OUTSIDE" "$OUTSIDE"
share rw "$STATE" /state
touch usr/bin/kubelet
mount --bind -o ro "$KUBELET" usr/bin/kubelet
# Volumes are on a disk, where they do not count as a pod's memory.
mkdir "$STATE/kubelet"
share rw "$STATE/kubelet" /var/lib/kubelet
# An overlay cannot keep its changes on another.
for folder in run var/lib/containerd; do mount --mkdir -t tmpfs -o mode=755,nr_inodes=0 "${folder##*/}" "$folder"; done

mount -t tmpfs -o mode=755 dev dev
cp -a /dev/null /dev/zero /dev/full /dev/random /dev/urandom /dev/tty "$DEBIAN/dev/fd" "$DEBIAN"/dev/std* dev
mount --mkdir -t devpts -o newinstance,ptmxmode=666 pts dev/pts
mkdir dev/shm
ln -s pts/ptmx dev/ptmx
ln -s null dev/kmsg

# A kubelet changes settings of the machine's kernel, unless they already have the values that it wants.
# So it may write only those of its own network, and reads the others from files that stand in for them.
mount -t proc proc proc
mount --bind proc/sys/net proc/sys/net
mount --rbind proc/sys proc/sys
mount -o remount,bind,ro proc/sys
pretend() { file=$(mktemp -p /mnt) && echo "$2" >"$file" && mount --bind "$file" "proc/sys/$1"; }
pretend vm/overcommit_memory 1
pretend vm/panic_on_oom 0
pretend kernel/panic 10
pretend kernel/panic_on_oops 1
pretend kernel/keys/root_maxkeys 1000000
pretend kernel/keys/root_maxbytes 25000000

# Mounted from here, each hierarchy has the node's cgroup as its root. /run/cgroups lists where its daemons go.
mount -t sysfs -o ro sysfs sys
if [ "$(stat -fc %T /sys/fs/cgroup)" = cgroup2fs ]; then
  mount -t cgroup2 cgroup sys/fs/cgroup
  # The root passes its controllers on only once it has no process.
  mkdir sys/fs/cgroup/daemons
  echo 0 >sys/fs/cgroup/daemons/cgroup.procs
  sed 's/[a-z_]\+/+&/g' sys/fs/cgroup/cgroup.controllers >sys/fs/cgroup/cgroup.subtree_control
  echo /sys/fs/cgroup/daemons >run/cgroups
else
  mount -t tmpfs -o mode=755 cgroups sys/fs/cgroup
  for controllers in $(cut -d: -f2 /proc/self/cgroup); do
    folder=/sys/fs/cgroup/${controllers#name=}
    case $controllers in name=*) controllers=none,$controllers ;; esac
    mount --mkdir -t cgroup -o "$controllers" cgroup ".$folder"
    echo "$folder" >>run/cgroups
  done
fi

pivot_root . mnt
cd /
umount --lazy /mnt
mount --make-rshared /
hostname "$NAME"
tr -d - </proc/sys/kernel/random/uuid >/etc/machine-id
: >/etc/resolv.conf

ip link set lo up
# A bridge with no hardware address of its own borrows a pod's, and the others lose it when that pod goes.
ip link add pods address 02:00:00:00:00:01 up type bridge
ip address add 10.244.0.1/24 dev pods
# The relay listens on the very address of the Service `kubernetes`, which spares a kube-proxy.
ip address add "$SERVICE_ADDRESS/32" dev pods

containerd --config /state/containerd.toml >/state/containerd.log 2>&1 &
timeout 120 sh -c 'until [ -S /run/containerd/containerd.sock ]; do sleep 0.05; done'
echo booted
# While it waits for a child, the shell also reaps the daemons that end.
cat
exit
