state: present
app: app
app_home: /srv/{{ app }}
