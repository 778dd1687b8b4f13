- name: Reload
  ansible.builtin.copy: {dest: /srv/shop/reloaded, content: "{{ ansible_play_batch | join(',') }}\n"}
