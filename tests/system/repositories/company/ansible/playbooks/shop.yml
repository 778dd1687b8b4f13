- hosts: web
  serial: 1
  gather_facts: false
  roles:
    - {role: shop, tags: [shop]}
