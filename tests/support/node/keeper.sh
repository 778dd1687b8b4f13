#!/bin/sh
# Runs the script $1 as process 1 of new namespaces, in new cgroups, and removes those when it has ended.
set -eu
groups=

remove() {
  for group in $groups; do
    # The kernel may hold a cgroup for a moment after its last process.
    timeout 60 sh -c 'until find "$0" -type d -delete 2>/dev/null; do sleep 0.1; done' "$group"
  done
}
trap remove EXIT

below() {
  group=$(mktemp -d "${1%/}/finale-node-XXXXXX")
  chmod 755 "$group"
  groups="$groups $group"
  echo "$group" >>"$STATE/cgroups"
}

# By default the whole node would get the CPU time of one process. It gets that of four.
if [ "$(stat -fc %T /sys/fs/cgroup)" = cgroup2fs ]; then
  # A cgroup with processes passes no controller on, so this takes the nearest that does.
  parent=/sys/fs/cgroup$(sed -n 's/^0:://p' /proc/self/cgroup)
  until grep -w cpu "$parent/cgroup.subtree_control" | grep -w memory | grep -qw pids; do
    parent=$(dirname "$parent")
    if [ "$parent" = /sys/fs ]; then
      echo "No cgroup passes on cpu, memory and pids. See docs/contributing/tests.md." >&2
      exit 1
    fi
  done
  below "$parent"
  echo 400 >"$group/cpu.weight"
else
  for own in $(grep -v '^0:' /proc/self/cgroup | cut -d: -f2-); do
    mount=$(findmnt -t cgroup -O "${own%%:*}" -fno TARGET)
    # In a container, only a part of the hierarchy may be mounted.
    part=$(findmnt -fno FSROOT "$mount")
    path=${own#*:}
    below "$mount${path#"${part%/}"}"
    [ ! -f "$group/cpu.shares" ] || echo 4096 >"$group/cpu.shares"
    for file in cpuset.cpus cpuset.mems; do
      [ ! -f "$group/$file" ] || cat "$group/../$file" >"$group/$file"
    done
  done
fi

# Only process 1 joins the cgroups, so that it can empty them for those below.
join='for group in $(cat "$STATE/cgroups"); do echo 0 >"$group/cgroup.procs"; done; exec unshare --cgroup sh -c "$1"'
unshare --mount --pid --net --uts --ipc --kill-child sh -ec "$join" finale-node "$1"
