#!/bin/sh
# Builds a Debian root in the folder $1, of this machine's release and from its apt sources. It writes nowhere else.
set -eu
root=$1
work=$root.unfinished

installed=apt-utils,python3,python3-apt,python3-packaging,python3-pip,python3-psycopg2,virtualenv,postgresql
installed=$installed,cron,curl,git,gpg,iproute2,mount,openssl,procps,sudo,supervisor
# Not systemd-sysv: where /sbin/init is systemd, Ansible uses systemctl even if systemd is not running.
installed=$installed,acl,dbus,openssh-server,systemd,createrepo-c,dnf,rpm
# Playbooks install these, from a repository inside the root.
offered="jq memcached nginx tree"

exec 9>"$root.lock"
flock 9
[ -d "$root" ] && exit
echo "Bootstrapping Debian into $root. This happens once." >&2
rm -rf "$work"
mkdir -p "$work/lists/partial"
cd "$work"

apt() { apt-get -qq -o Dir::State::Lists="$work/lists" -o Dir::Cache="$work" -o APT::Sandbox::User=root "$@"; }
apt update
# shellcheck disable=SC2016
apt indextargets --format 'deb $(REPO_URI) $(RELEASE) main' 'Label: Debian' 'Component: main' | sort -u >sources.list
if [ ! -s sources.list ]; then
  echo "apt has no Debian source on this machine. Run the tests on Debian, for example in a container." >&2
  exit 1
fi
apt-config dump Acquire::http Acquire::https >apt.conf
apt download mmdebstrap
dpkg-deb --extract mmdebstrap_*.deb tool
# For its helper, mmtarfilter.
PATH=$work/tool/usr/bin:$PATH

# shellcheck disable=SC2016
perl tool/usr/bin/mmdebstrap --mode=root --variant=apt --include="$installed" --aptopt="$work/apt.conf" \
  --dpkgopt=force-unsafe-io --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/locale/*' \
  --customize-hook='mkdir -p "$1/srv/packages/partial"' \
  --customize-hook='APT_CONFIG=$MMDEBSTRAP_APT_CONFIG apt-get -qq install --download-only \
    -o Dir::Cache::Archives="$1/srv/packages" '"$offered" \
  "$(. /etc/os-release && echo "$VERSION_CODENAME")" root sources.list

# From here on the system knows no other source.
echo 'deb [trusted=yes] file:/srv/packages ./' >root/etc/apt/sources.list
rm -f root/etc/apt/sources.list.d/*
echo '127.0.0.1 localhost debian' >root/etc/hosts
chroot root sh -ec 'cd /srv/packages; apt-ftparchive packages . >Packages; apt-get -qq update'
mv root "$root"
rm -rf "$work"
