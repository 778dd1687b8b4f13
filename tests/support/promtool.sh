#!/bin/sh
# Unpacks promtool from this machine's apt sources into the user's cache, once, and prints its path.
set -eu
tool=${XDG_CACHE_HOME:-$HOME/.cache}/finale/promtool
work=$tool.unfinished
echo "$tool"

mkdir -p "$(dirname "$tool")"
exec 9>"$tool.lock" >&2
flock 9
[ -x "$tool" ] && exit
rm -rf "$work"
mkdir -p "$work/lists/partial"
cd "$work"

apt() { apt-get -qq -o Dir::State::Lists="$work/lists" -o Dir::Cache="$work" -o APT::Sandbox::User=root "$@"; }
apt update
# Debian 12 has no package of its own for it.
apt download promtool || apt download prometheus
dpkg-deb --extract ./*.deb package
mv package/usr/bin/promtool "$tool"
rm -rf "$work"
