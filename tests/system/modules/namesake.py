#!/usr/bin/python
"""Makes a folder that no argument of a built-in names, and tells whether it was piped to its Python."""

import os

from ansible.module_utils.basic import AnsibleModule

module = AnsibleModule({"where": {}, "path": {}, "state": {}}, supports_check_mode=True)
where = module.params["where"]
changed = bool(where) and not os.path.exists(where)
if changed and not module.check_mode:
    os.mkdir(where)
module.exit_json(changed=changed, is_piped=module._tmpdir is None)
