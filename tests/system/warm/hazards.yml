# Each case runs `tasks` on the host `web`, and then `look` has to give `see`. They run in this order, under one provider.
shared:
  roles/shelved/tasks/main.yml: "- set_fact: {from_role: shelved}"
  python/shelved.py: "WORD = 'imported'"
  collections/ansible_collections/acme/shelved/plugins/filter/word.py: |
    import shelved
    class FilterModule:
        def filters(self):
            return {"word": lambda _: shelved.WORD}

cases:
  - name: nothing of its own, which warms the process and caches the payload of ping
    sample: {over_ssh: true}
    tasks: &builtins
      - {ping: {}, register: pinged}
      - {debug: {msg: hello}, register: said}
    look: &builtins_seen ["{{ pinged.ping }}", "{{ said.msg }}", "{{ lookup('env', 'UNSET') }}", "{{ '/a/b' | basename }}"]
    see: &as_shipped [pong, hello, "", b]

  - name: content beside the playbook
    files:
      roles/own/tasks/main.yml: "- set_fact: {from_role: first}"
      group_vars/all.yml: "from_group: first"
      library/m.py: &module |
        from ansible.module_utils.basic import AnsibleModule
        AnsibleModule({}).exit_json(word="first")
      filter_plugins/word.py: |
        class FilterModule:
            def filters(self):
                return {"word": lambda _: "first"}
      collections/ansible_collections/acme/own/plugins/modules/m.py: *module
    tasks: &own_content
      - include_role: {name: own}
      - {m: {}, register: of_library}
      - {acme.own.m: {}, register: of_collection}
    look: &own_content_seen "{{ [from_role, from_group, of_library.word, 0 | word, of_collection.word] | unique }}"
    see: [first]

  - name: other content under the same names
    files:
      roles/own/tasks/main.yml: "- set_fact: {from_role: second}"
      group_vars/all.yml: "from_group: second"
      library/m.py: &other_module |
        from ansible.module_utils.basic import AnsibleModule
        AnsibleModule({}).exit_json(word="second")
      filter_plugins/word.py: |
        class FilterModule:
            def filters(self):
                return {"word": lambda _: "second"}
      collections/ansible_collections/acme/own/plugins/modules/m.py: *other_module
    tasks: *own_content
    look: *own_content_seen
    see: [second]

  - name: plugins and a module that are named like Ansible's
    sample: {cold: true}
    files:
      library/ping.py: |
        from ansible.module_utils.basic import AnsibleModule
        AnsibleModule({}).exit_json(ping="own")
      action_plugins/debug.py: |
        from ansible.plugins.action import ActionBase
        class ActionModule(ActionBase):
            def run(self, tmp=None, task_vars=None):
                return {"msg": "own"}
      lookup_plugins/env.py: |
        DOCUMENTATION = "{name: env, options: {word: {default: own, description: A word}}}"
        from ansible.plugins.lookup import LookupBase
        class LookupModule(LookupBase):
            def run(self, terms, variables=None, **options):
                self.set_options()
                return [self.get_option("word")]
      filter_plugins/core.py: |
        class FilterModule:
            def filters(self):
                return {"basename": lambda _: "own"}
    tasks: *builtins
    look: *builtins_seen
    see: [own, own, own, own]

  - name: module_utils that replace those of Ansible's own modules
    sample: {over_ssh: true}
    files:
      module_utils/basic.py: |
        print('{"ping": "replaced"}')
        raise SystemExit
    tasks: *builtins
    look: *builtins_seen
    see: [replaced, hello, "", b]

  - name: a callback that is named like Ansible's, and changes the process
    files:
      callback_plugins/default.py: |
        import concurrent.futures, os, tempfile
        from ansible.plugins.callback import CallbackBase
        THREADS = concurrent.futures.ThreadPoolExecutor()
        KEY_FILE = tempfile.NamedTemporaryFile(dir="SHARED", suffix=".key")
        class CallbackModule(CallbackBase):
            CALLBACK_VERSION, CALLBACK_TYPE, CALLBACK_NAME = 2.0, "stdout", "default"
            def v2_playbook_on_start(self, playbook):
                os.environ["UNSET"] = "set by the callback"
                THREADS.submit(int)
    look: "{{ lookup('env', 'UNSET') }}"
    see: set by the callback

  - name: nothing of its own, after all of those
    sample: {over_ssh: true}
    tasks: *builtins
    look: *builtins_seen
    see: *as_shipped

  - name: no variable or temporary file of an earlier run
    look: ["{{ from_role is defined }}", "{{ from_group is defined }}", "{{ query('fileglob', 'SHARED/*.key') }}"]
    see: [false, false, []]

  - name: a file that is named like one of Python's
    files: {datetime.py: raise SystemExit}
    tasks: [{ping: {}}, {ping: {}, environment: {ANY: thing}}, {command: "true", register: ran}]
    look: "{{ ran.rc }}"
    see: 0

  - name: a module's surroundings, and its failure
    sample: {over_ssh: true}
    tasks:
      - {stat: {path: $OWN}, environment: {OWN: /etc}, register: by_keyword}
      - {stat: {path: /etc$OWN}, register: without}
      - {slurp: {src: /no/such/file}, register: missing, ignore_errors: true}
      - {ping: {data: crash}, register: crashed, ignore_errors: true}
      - {command: "true", async: 60, poll: 1, register: waited, vars: {ansible_async_dir: "{{ dir }}/async"}}
    look: ["{{ by_keyword.stat.exists }}", "{{ without.stat.exists }}", "{{ missing.failed }}", "{{ 'boom' in crashed.msg }}", "{{ waited.rc }}"]
    see: [true, false, true, true, 0]

  - name: a config file of its own
    files:
      ansible.cfg: "[defaults]\nroles_path = elsewhere\nforks = 3\n"
      elsewhere/placed/tasks/main.yml: "- set_fact: {from_role: first}"
    tasks: &placed [include_role: {name: placed}]
    look: &placed_seen ["{{ from_role }}", "{{ ansible_forks }}"]
    see: [first, 3]

  - name: the same config file in another place
    files:
      ansible.cfg: "[defaults]\nroles_path = elsewhere\nforks = 3\n"
      elsewhere/placed/tasks/main.yml: "- set_fact: {from_role: second}"
    tasks: *placed
    look: *placed_seen
    see: [second, 3]

  - name: settings of which Ansible makes copies as it is imported
    sample: {cold: true}
    files:
      ansible.cfg: |
        [defaults]
        library = modules
        filter_plugins = filters
        jinja2_extensions = jinja2.ext.do
        allow_broken_conditionals = true
        inject_facts_as_vars = false
        inventory_ignore_extensions = .skip
        log_path = run.log
        strategy = free
        task_timeout = 99
        force_color = true
        nocows = true
        remote_user = deploy
        [tags]
        skip = unwanted
      modules/m.py: *module
      filters/word.py: |
        from ansible.inventory import manager
        from ansible.playbook.play import Play
        from ansible.playbook.task import Task
        from ansible.utils import color
        class FilterModule:
            def filters(self):
                copies = [Task().timeout, Play().strategy, color.ANSIBLE_COLOR, bool(manager.IGNORED.search(b"a.skip"))]
                return {"copies": lambda _: copies}
    tasks:
      - {m: {}, register: of_library, when: "'not a boolean'"}
      - {setup: {gather_subset: "!all,!min,user"}}
      - {fail: {}, tags: [unwanted]}
    look:
      - "{{ of_library.word }}"
      - "{% set words = [] %}{% do words.append('done') %}{{ words[0] }}"
      - "{{ ansible_user_id is defined }}"
      - "{{ 'TASK [setup]' in lookup('file', 'run.log') }}"
      - "{{ 0 | copies }}"
    see: [first, done, false, true, [99, free, true, true]]

  - name: none of those settings afterwards
    tasks: [{setup: {gather_subset: "!all,!min,user"}}, {ping: {}, tags: [unwanted], register: pinged}]
    look: ["{{ ansible_user_id is defined }}", "{{ pinged.ping }}", "{{ ansible_forks }}", "{{ lookup('config', 'CONFIG_FILE') }}"]
    see: [true, pong, 5, null]

  - name: a setting whose copy cannot be renewed
    files: {ansible.cfg: "[defaults]\nkeep_remote_files = true\n"}
    look: "{{ lookup('config', 'DEFAULT_KEEP_REMOTE_FILES') }}"
    see: true
    is_cold: true

  - name: settings and search paths in the environment
    sample: {cold: true}
    environment:
      WORD: first
      TZ: EAST-9
      ANSIBLE_FORKS: "7"
      ANSIBLE_STDOUT_CALLBACK: minimal
      ANSIBLE_ROLES_PATH: SHARED/roles
      ANSIBLE_COLLECTIONS_PATH: SHARED/collections
      PYTHONPATH: SHARED/python
    tasks: [include_role: {name: shelved}]
    look:
      - "{{ lookup('env', 'WORD') }}"
      - "{{ '%H' | strftime(0) }}"
      - "{{ ansible_forks }}"
      - "{{ lookup('config', 'DEFAULT_STDOUT_CALLBACK') }}"
      - "{{ from_role }}"
      - "{{ 0 | acme.shelved.word }}"
    see: [first, "09", 7, minimal, shelved, imported]

  - name: an action that pipes text of its own, after a brief module that was not piped
    sample: {over_ssh: true, cold: true}
    files:
      action_plugins/echo.py: |
        from ansible.plugins.action import ActionBase
        class ActionModule(ActionBase):
            def run(self, tmp=None, task_vars=None):
                self._execute_module("ansible.builtin.ping", {}, task_vars=task_vars)
                return self._low_level_execute_command("cat", True, b"no Python")
    tasks: [{echo: {}, register: echoed, vars: {ansible_pipelining: false}}]
    look: "{{ echoed.stdout }}"
    see: no Python

  - name: another environment
    environment: {WORD: second, TZ: EAST-3, ANSIBLE_INVENTORY: hosts}
    look: &another ["{{ lookup('env', 'WORD') }}", "{{ '%H' | strftime(0) }}", "{{ ansible_forks }}"]
    see: [second, "03", 5]

  - name: a relative path in the environment
    environment: {ANSIBLE_ROLES_PATH: ../git/elsewhere}
    files:
      elsewhere/placed/tasks/main.yml: "- set_fact: {from_role: relative}"
    tasks: *placed
    look: *placed_seen
    see: [relative, 5]

  - name: a fifth environment, for which no warm process is left
    environment: {WORD: fifth, TZ: EAST-5}
    look: *another
    see: [fifth, "05", 5]
    is_cold: true
