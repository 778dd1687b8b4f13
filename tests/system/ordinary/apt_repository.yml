- name: Vendor repository
  hosts: all
  become: true
  gather_facts: false
  tasks:
    - name: Download the signing key
      ansible.builtin.get_url:
        url: http://127.0.0.1:8080/vendor.gpg
        dest: /etc/apt/keyrings/vendor.gpg
        mode: "0644"
      when: state == 'present'

    - name: Manage the repository
      ansible.builtin.apt_repository:
        repo: deb [signed-by=/etc/apt/keyrings/vendor.gpg] http://127.0.0.1:8080/apt stable main
        filename: vendor
        update_cache: false
        state: "{{ state }}"

    - name: Remove the signing key
      ansible.builtin.file:
        path: /etc/apt/keyrings/vendor.gpg
        state: absent
      when: state == 'absent'
