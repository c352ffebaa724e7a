"""Hosts in network namespaces, joined by veth pairs to a bridge in one more, where mpirun runs."""

import os
import shutil
import subprocess
from contextlib import ExitStack, contextmanager

import pytest

NETWORK = "10.77.0.0/24"


def _ip(*words):
    subprocess.run(["ip", *words], check=True, capture_output=True, text=True)


def _add_namespace(name, cleanup):
    _ip("netns", "add", name)
    cleanup.callback(_ip, "netns", "delete", name)
    _ip("-n", name, "link", "set", "lo", "up")


def _give_address(namespace, link, number):
    _ip("-n", namespace, "address", "add", f"10.77.0.{number}/24", "dev", link)
    _ip("-n", namespace, "link", "set", link, "up")


def inside(namespace):
    return ["nsenter", f"--net=/run/netns/{namespace}"]


@contextmanager
def joined_hosts(count):
    """Gives the bridge's namespace, and each host's by its address."""
    if not (shutil.which("ip") and shutil.which("nsenter")):
        pytest.skip("ip and nsenter are not installed")
    hub, hosts = f"jf{os.getpid()}", {}
    with ExitStack() as cleanup:
        try:
            _add_namespace(hub, cleanup)
            _ip("-n", hub, "link", "add", "hub", "type", "bridge")
            _give_address(hub, "hub", 100)
            for number in range(1, count + 1):
                host = hosts[f"10.77.0.{number}"] = f"{hub}-{number}"
                _add_namespace(host, cleanup)
                pair = ["type", "veth", "peer", "name", "eth0", "netns", host]
                _ip("-n", hub, "link", "add", f"port{number}", *pair)
                _ip("-n", hub, "link", "set", f"port{number}", "master", "hub", "up")
                _give_address(host, "eth0", number)
        except subprocess.CalledProcessError as error:
            pytest.skip(f"network namespaces cannot be joined here: {error.stderr.strip()}")
        yield hub, hosts
