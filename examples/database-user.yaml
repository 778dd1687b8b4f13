# Manages a PostgreSQL user, and writes what an application needs to sign in to a connection Secret.
# It needs psql on the provider's PATH. `pgpass` is libpq's password file, with the line *:*:*:postgres:PASSWORD.
#
#   kubectl create namespace team-a
#   kubectl --namespace team-a create secret generic database-admin --from-file=pgpass
#   kubectl --namespace team-a create secret generic shop-password --from-literal=vars='password: ...'
apiVersion: ansible.m.crossplane.io/v1alpha1
kind: ProviderConfig
metadata:
  name: database
  namespace: team-a
spec:
  credentials:
    - filename: pgpass
      source: Secret
      secretRef: {name: database-admin, key: pgpass}
  # The environment of every run.
  vars:
    - {key: PGHOST, value: db.example.com}
    - {key: PGPORT, value: "5432"}
    - {key: PGUSER, value: postgres}
    - {key: PGPASSFILE, value: pgpass}
---
apiVersion: ansible.m.crossplane.io/v1alpha1
kind: AnsibleRun
metadata:
  name: shop-user
  namespace: team-a
spec:
  providerConfigRef: {kind: ProviderConfig, name: database}
  writeConnectionSecretToRef:
    name: shop-database
  forProvider:
    vars:
      user: shop
    # A value from a Secret is never evaluated as a template, and is masked in status, Events and logs.
    varFiles:
      - source: SecretKey
        secretKeyRef: {name: shop-password, key: vars}
    playbookInline: |
      - hosts: localhost
        gather_facts: false
        vars:
          psql: [psql, --no-psqlrc, --no-password, --tuples-only, --no-align, --set=ON_ERROR_STOP=1, "--set=user={{ user }}"]
          exists: "{{ found.stdout == '1' }}"
        tasks:
          # A probe: it only reads, so it runs in checks too. It is how Finale sees that the user is gone.
          - name: Look for the user
            ansible.builtin.command:
              argv: "{{ psql }}"
              stdin: SELECT count(*) FROM pg_roles WHERE rolname = :'user'
            register: found
            changed_when: false
            check_mode: false

          - name: Create the user
            ansible.builtin.command:
              argv: "{{ psql }}"
              stdin: CREATE ROLE :"user" LOGIN
            when: state == 'present' and not exists

          # In every apply, so that a new password takes effect. On standard input, where no process list shows it.
          - name: Set the password
            ansible.builtin.command:
              argv: "{{ psql }}"
              stdin: ALTER ROLE :"user" PASSWORD '{{ password | replace("'", "''") }}'
            when: state == 'present'
            no_log: true
            # It goes with the user, so it needs no proof of its own.
            tags: [finale_ignore]

          - name: Drop the user
            ansible.builtin.command:
              argv: "{{ psql }}"
              stdin: DROP ROLE :"user"
            when: state == 'absent' and exists

          - name: Fill the connection Secret
            ansible.builtin.set_stats:
              data:
                finale_connection_details:
                  host: "{{ lookup('env', 'PGHOST') }}"
                  port: "{{ lookup('env', 'PGPORT') }}"
                  username: "{{ user }}"
                  password: "{{ password }}"
