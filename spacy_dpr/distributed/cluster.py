"""Connecting to Ray, or starting it on this machine alone."""

import logging
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

from ..errors import InputError, require_extra

_LOOPBACK = "127.0.0.1"


@contextmanager
def _offline_ray_env() -> Iterator[None]:
    """Keep the Ray processes that start in this block off the network."""
    # Even with usage reporting off, Ray asks the clouds' metadata addresses where it runs.
    # Those requests are plain HTTP, so a proxy that never listens ends them.
    with socket.socket() as dead_end:
        dead_end.bind((_LOOPBACK, 0))
        settings = {
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on any system, binds to loopback
            "http_proxy": f"http://{_LOOPBACK}:{dead_end.getsockname()[1]}",
            "no_proxy": f"{_LOOPBACK},localhost",
        }
        before = {name: os.environ[name] for name in settings if name in os.environ}
        os.environ.update(settings)
        try:
            yield
        finally:
            for name in settings:
                os.environ.pop(name, None)
            os.environ.update(before)


@contextmanager
def _connected(address: str) -> Iterator[None]:
    import ray
    import ray.data

    options: dict[str, Any] = (
        {"include_dashboard": False, "_node_ip_address": _LOOPBACK} if address == "local" else {}
    )
    try:
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR, **options)
    except (ConnectionError, ValueError) as error:
        raise InputError(f"cannot connect to Ray at {address}: {error}") from error
    try:
        logging.getLogger("ray.data").setLevel(logging.ERROR)
        context = ray.data.DataContext.get_current()
        context.execution_options.preserve_order = True
        context.enable_progress_bars = False
        yield
    finally:
        ray.shutdown()


@contextmanager
def ray_session(address: str | None) -> Iterator[None]:
    """Join the cluster at `address`, or start a private one. Datasets keep their order."""
    require_extra("ray", "ray")
    address = address or "local"
    with _offline_ray_env() if address == "local" else nullcontext(), _connected(address):
        yield
