#!/bin/sh
case $1 in
install) mkdir /opt/agent ;;
uninstall) rmdir /opt/agent ;;
esac
