#!/bin/sh
# Runs in a system: lets root and the sudoer `deploy` in over SSH, on the socket /run/ssh.socket. Prints their key.
useradd --create-home --password '*' deploy
echo 'deploy ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/deploy
# Finale tells machines apart by their keys, so the base's will not do.
rm /etc/ssh/ssh_host_*
for key in ssh_host_ed25519_key login; do
  ssh-keygen -q -t ed25519 -N '' -f "/etc/ssh/$key"
done
# No PAM, which writes to /proc. Playbooks may do as they like with `authorized_keys`.
cat >/etc/ssh/sshd_config.d/tests.conf <<END
HostKey /etc/ssh/ssh_host_ed25519_key
AuthorizedKeysFile /etc/ssh/login.pub
UsePAM no
END

mkdir -p /run/sshd
set -- systemd-socket-activate --listen /run/ssh.socket --accept --inetd /usr/sbin/sshd -i
if [ -d /run/systemd/system ]; then
  systemd-run --quiet --unit=ssh-sessions "$@"
else
  setsid --fork "$@" </dev/null >/dev/null 2>&1
fi
cat /etc/ssh/login
