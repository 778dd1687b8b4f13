"""Prints what Finale takes each skipped task for."""

from ansible.plugins.callback import CallbackBase

from finale_ansible import internals, resolver


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "stdout"

    def v2_runner_on_skipped(self, result):
        task = internals.unpack(result)[0]
        print(task.name, task.action, "is", resolver.module_of(task, task.get_vars()).kind)
