#!/bin/sh
# Stands in for sudo on the machine of sshd.sh, where nothing can be setuid: the command becomes root of a user namespace.
while getopts HSnu: _; do :; done
shift $((OPTIND - 1))
export SUDO_USER=deploy
exec unshare --map-root-user "$@"
