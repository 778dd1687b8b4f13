- name: A project in a REST API
  hosts: all
  gather_facts: false
  vars:
    projects: http://127.0.0.1:8080/api/projects
    project: shop
  tasks:
    - name: Look the project up
      ansible.builtin.uri:
        url: "{{ projects }}/{{ project }}"
        status_code: [200, 404]
      register: lookup

    - name: Create the project
      ansible.builtin.uri:
        url: "{{ projects }}"
        method: POST
        body_format: json
        body:
          name: "{{ project }}"
        status_code: 201
      when: state == 'present' and lookup.status == 404

    - name: Delete the project
      ansible.builtin.uri:
        url: "{{ projects }}/{{ project }}"
        method: DELETE
        status_code: [204, 404]
      when: state == 'absent' and lookup.status == 200
