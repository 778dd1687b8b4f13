#!/bin/sh
# Bootstraps a root like that of the image debian:trixie-slim, from the mirror that this machine's apt uses.
apt update
# shellcheck disable=SC2016
apt indextargets --format 'deb $(REPO_URI) trixie main' 'Label: Debian' 'Component: main' | sort -u | head -1 >sources.list
apt-config dump Acquire::http Acquire::https >apt.conf
apt download mmdebstrap
dpkg-deb --extract mmdebstrap_*.deb tool
# For its helper, mmtarfilter.
PATH=$PWD/tool/usr/bin:$PATH
perl tool/usr/bin/mmdebstrap --quiet --mode=root --variant=apt --aptopt="$PWD/apt.conf" --dpkgopt=force-unsafe-io \
  --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/locale/*' \
  --dpkgopt='path-exclude=/usr/share/man/*' trixie result sources.list
