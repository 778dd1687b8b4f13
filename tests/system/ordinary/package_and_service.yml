- name: Memcached
  hosts: all
  become: true
  gather_facts: false
  tasks:
    - when: state == 'present'
      block:
        - name: Install memcached
          apt:
            name: memcached

        - name: Set the cache size
          lineinfile:
            path: /etc/memcached.conf
            regexp: "^-m "
            line: -m 128

        - name: Start memcached
          service:
            name: memcached
            state: started

    - when: state == 'absent'
      block:
        - name: Stop memcached
          service:
            name: memcached
            state: stopped

        - name: Uninstall memcached
          apt:
            name: memcached
            state: absent
            purge: true
