"""Makes or removes an empty file as `file` would, without starting a Python for each of 40,000 task results."""

from pathlib import Path

from ansible.plugins.action import ActionBase


class ActionModule(ActionBase):
    _requires_connection = False

    def run(self, tmp=None, task_vars=None):
        path, is_wanted = Path(self._task.args["path"]), self._task.args["state"] == "present"
        is_changed = path.exists() != is_wanted
        if is_changed and not self._task.check_mode:
            path.touch() if is_wanted else path.unlink()
        return {"changed": is_changed}
