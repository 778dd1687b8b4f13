- name: A DNS record, by requests that can be repeated
  hosts: all
  gather_facts: false
  tasks:
    - name: Put the record
      ansible.builtin.uri:
        url: http://127.0.0.1:8080/api/records/shop
        method: PUT
        body_format: json
        body:
          address: 192.0.2.10
        status_code: [200, 201]
      when: state == 'present'

    - name: Delete the record
      ansible.builtin.uri:
        url: http://127.0.0.1:8080/api/records/shop
        method: DELETE
        status_code: [204, 404]
      when: state == 'absent'
