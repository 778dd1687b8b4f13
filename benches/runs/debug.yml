- hosts: web
  gather_facts: false
  tasks:
    - debug: {msg: "round {{ round }}"}
