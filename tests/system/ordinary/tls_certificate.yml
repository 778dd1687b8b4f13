- name: A self-signed certificate
  hosts: all
  become: true
  gather_facts: false
  vars:
    folder: /etc/ssl/sites
    site: shop.example.com
  tasks:
    - name: Make the folder
      ansible.builtin.file:
        path: "{{ folder }}"
        state: directory
        mode: "0750"

    - name: Generate the key and the certificate
      ansible.builtin.command:
        cmd: openssl req -x509 -newkey ed25519 -nodes -subj /CN={{ site }} -keyout {{ site }}.pem -out {{ site }}.pem
        chdir: "{{ folder }}"
        creates: "{{ site }}.pem"
      when: state == 'present'

    - when: state == 'absent'
      block:
        - name: Find the site's files
          ansible.builtin.find:
            paths: "{{ folder }}"
            patterns: "{{ site }}.*"
          register: found

        - name: Remove them
          ansible.builtin.file:
            path: "{{ item.path }}"
            state: absent
          loop: "{{ found.files }}"
