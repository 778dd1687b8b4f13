# What a host may ask for, beside what the ordinary playbooks have.

# The program `shopd`, which runs for as long as it is told to.
daemon() {
  cp /bin/sleep /usr/local/bin/shopd
}

# A repository for dnf, in which `shop` requires `shop-data`.
rpms() {
  mkdir -p /srv/rpms /etc/rpm /etc/yum.repos.d /etc/dnf/vars
  cd /srv/rpms
  # Debian's rpm would keep its database in the home of whoever runs it.
  echo '%_dbpath /var/lib/rpm' >/etc/rpm/macros
  rpm --initdb
  cat >shop.spec <<'END'
Name: shop
Version: 1
Release: 1
Summary: A shop
License: none
BuildArch: noarch
Requires: shop-data
%description
%package data
Summary: Its data
%description data
%install
mkdir -p %{buildroot}/opt
touch %{buildroot}/opt/shop %{buildroot}/opt/shop-data
%files
/opt/shop
%files data
/opt/shop-data
END
  rpmbuild --quiet -bb --define '_topdir /srv/rpms' shop.spec
  createrepo_c --quiet RPMS
  printf '[shop]\nname=shop\nbaseurl=file:///srv/rpms/RPMS\ngpgcheck=0\n' >/etc/yum.repos.d/shop.repo
}

# supervisord, with a program `guest`.
supervised() {
  cp /bin/sleep /usr/local/bin/tilld
  cp /usr/bin/perl /usr/local/bin/titled
  printf '[program:guest]\ncommand=/bin/sleep infinity\n' >/etc/supervisor/conf.d/guest.conf
  supervisord --configuration /etc/supervisor/supervisord.conf
  until supervisorctl pid guest | grep -q '^[1-9][0-9]*$'; do sleep 0.1; done
}
