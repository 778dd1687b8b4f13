# What a case may ask for, in place of the internet.

# Serves /srv/www at 127.0.0.1:8080.
serve() {
  mkdir -p /srv/www
  cd /srv/www
  setsid python3 /srv/server.py </dev/null >/dev/null 2>&1 &
  curl --silent --retry 60 --retry-delay 1 --retry-connrefused http://127.0.0.1:8080
}

# The folder /srv/www/tool-1.2 of a small program, and its archive.
release() {
  mkdir -p /srv/www/tool-1.2
  cd /srv/www
  printf '#!/bin/sh\necho 1.2\n' >tool-1.2/tool
  printf '#!/bin/sh\ninstall tool /usr/local/bin/tool\n' >tool-1.2/install.sh
  chmod +x tool-1.2/*
  tar czf tool-1.2.tar.gz tool-1.2
}

# The same as the git repository /srv/tool.git.
repository() {
  release
  cd tool-1.2
  git init -q -b main
  git add .
  git -c user.name=test -c user.email=test@example.com commit -qm release
  git clone -q --bare . /srv/tool.git
  git config --system safe.directory '*'
}

# The Python package `greeter`, in /srv/wheels.
wheel() {
  mkdir -p /srv/wheels/greeter-1.0.dist-info
  cd /srv/wheels
  printf 'Metadata-Version: 2.1\nName: greeter\nVersion: 1.0\n' >greeter-1.0.dist-info/METADATA
  printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\n' >greeter-1.0.dist-info/WHEEL
  touch greeter.py greeter-1.0.dist-info/RECORD
  echo greeter==1.0 >requirements.txt
  python3 -m zipfile -c greeter-1.0-py3-none-any.whl greeter.py greeter-1.0.dist-info
}

# The Debian package `vendor-agent`, as /srv/www/agent.deb.
package() {
  mkdir -p /srv/www /srv/agent/DEBIAN
  printf '%s\n' 'Package: vendor-agent' 'Version: 1.0' 'Architecture: all' 'Maintainer: test' 'Description: agent' \
    >/srv/agent/DEBIAN/control
  dpkg-deb -Zgzip --build /srv/agent /srv/www/agent.deb
}
