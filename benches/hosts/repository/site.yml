- hosts: all
  roles: [app]
