#!/bin/sh
# Unpacks buildah from this machine's apt sources, with the libraries that the machine lacks.
mkdir -p archives/partial
apt update
apt -o Debug::NoLocking=true install --download-only --no-install-recommends buildah
apt download buildah
for package in ./*.deb archives/*.deb; do [ ! -f "$package" ] || dpkg-deb --extract "$package" result; done
