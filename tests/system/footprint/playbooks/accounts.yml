- hosts: all
  gather_facts: false
  tasks:
    - when: state == 'present'
      block:
        - name: Add the groups
          group: {name: "{{ item }}"}
          loop: [buyers, sellers]
        - name: Add Ann
          user: {name: ann, group: users, create_home: false}
        - name: Add Bob
          user: {name: bob, group: buyers}
        - name: Make deploy staff
          user: {name: deploy, groups: staff, append: true}
        - name: Schedule the jobs
          cron: {name: "{{ item }}", job: "/bin/true {{ item }}"}
          loop: [backup, report]

    - when: state == 'absent'
      block:
        - user: {name: bob, state: absent, remove: true}
        - group: {name: buyers, state: absent}
        - cron: {name: backup, state: absent}

    - when: thorough is defined
      block:
        - user: {name: ann, state: absent}
        - user: {name: deploy, groups: ""}
        - group: {name: sellers, state: absent}
        - cron: {name: report, state: absent}
