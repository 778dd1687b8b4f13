- import_tasks: present.yml
  when: state == 'present'
- import_tasks: absent.yml
  when: state == 'absent'
