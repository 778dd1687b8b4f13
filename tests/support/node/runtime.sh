#!/bin/sh
# Unpacks what runs containers, from this machine's apt sources, as a layer over the tests' Debian root.
apt update
apt download containerd runc containernetworking-plugins
for package in ./*.deb; do dpkg-deb --extract "$package" result; done
# In the root below, this is a link, which a folder would hide.
rm -rf result/lib
