- name: A site on the web server
  hosts: all
  become: true
  gather_facts: false
  tasks:
    - name: Write the site
      ansible.builtin.copy:
        dest: /etc/nginx/sites-available/shop
        content: |
          server {
            listen 127.0.0.1:8081;
            return 200 shop;
          }
      when: state == 'present'
      notify: Reload nginx

    - name: Enable the site
      ansible.builtin.file:
        src: /etc/nginx/sites-available/shop
        dest: /etc/nginx/sites-enabled/shop
        state: link
      when: state == 'present'
      notify: Reload nginx

    - name: Remove the site
      ansible.builtin.file:
        path: /etc/nginx/{{ item }}/shop
        state: absent
      loop: [sites-enabled, sites-available]
      when: state == 'absent'
      notify: Reload nginx

  handlers:
    - name: Reload nginx
      ansible.builtin.service:
        name: nginx
        state: reloaded
