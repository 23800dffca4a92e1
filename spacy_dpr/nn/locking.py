"""The lock around work that happens at first use: loading weights and building sessions."""

import os
from threading import RLock


class FirstUse:
    lock = RLock()


if hasattr(os, "register_at_fork"):
    # The thread that held it does not exist in the child.
    os.register_at_fork(after_in_child=lambda: setattr(FirstUse, "lock", RLock()))
