- name: Site
  ansible.builtin.copy: {src: site/, dest: /srv/shop/, owner: shop, mode: preserve}
- name: Settings
  ansible.builtin.template: {src: shop.conf.j2, dest: /etc/shop.conf, group: shop, mode: "0640"}
  notify: Reload
