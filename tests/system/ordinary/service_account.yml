- name: An account for deployments
  hosts: all
  become: true
  gather_facts: false
  tasks:
    - when: state == 'present'
      block:
        - name: Create the group
          group: name=releases

        - name: Create the account
          user: name=deploy system=true create_home=false groups=releases append=true

    - when: state == 'absent'
      block:
        - name: Remove the account
          user: name=deploy state=absent

        - name: Remove the group
          group: name=releases state=absent
