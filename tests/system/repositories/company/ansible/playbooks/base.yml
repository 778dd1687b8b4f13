- hosts: all
  roles: [accounts, banner]
