"""A Slurm cluster of one node, on loopback, with all its state in one folder."""

import contextlib
import getpass
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

from commands import wait_until

_PROGRAMS = ("munged", "slurmctld", "slurmd", "sinfo", "srun", "sbatch", "scancel", "squeue")
_PATH = os.environ["PATH"] + os.pathsep + "/usr/sbin"

_CONFIGURATION = """
ClusterName=weir
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort={controller_port}
SlurmdPort={node_port}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthType=auth/munge
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SchedulerParameters=batch_sched_delay=0
SlurmdParameters=config_overrides
NodeName=localhost NodeAddr=127.0.0.1 CPUs=8
PartitionName=all Nodes=localhost Default=YES State=UP
"""


class UnavailableError(Exception):
    """Says why Slurm cannot run here."""


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextlib.contextmanager
def running():
    """Starts the daemons, and yields the variables that lead Slurm's commands to them."""
    missing = [name for name in _PROGRAMS if not shutil.which(name, path=_PATH)]
    if missing:
        raise UnavailableError(f"no {missing[0]}; install slurmctld, slurmd, slurm-client, munge")
    with contextlib.ExitStack() as cleanup:
        # The path of a Unix socket must be short, and those of pytest's folders are not.
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="slurm")))
        variables = {"SLURM_CONF": str(_configure(folder))}
        cluster = _Cluster(folder, os.environ | variables | {"PATH": _PATH}, cleanup)
        cluster.start()
        yield variables


def _configure(folder):
    for name in ("state", "spool"):
        (folder / name).mkdir()
    key = folder / "munge.key"
    key.touch(0o600)
    key.write_bytes(os.urandom(128))
    file = folder / "slurm.conf"
    ports = {"controller_port": free_port(), "node_port": free_port()}
    file.write_text(_CONFIGURATION.format(folder=folder, user=getpass.getuser(), **ports))
    return file


class _Cluster:
    def __init__(self, folder, environment, cleanup):
        self._folder = folder
        self._environment = environment
        self._cleanup = cleanup
        self._daemons = {}

    def start(self):
        files = ("--key-file=munge.key", "--pid-file=munge.pid", "--seed-file=munge.seed")
        munge_socket = self._folder / "munge.socket"
        # Without --force, munged refuses a socket in a folder that other users cannot enter.
        self._start("munged", "--foreground", "--force", f"--socket={munge_socket}", *files)
        self._await(munge_socket.exists, "munged")
        self._start("slurmctld", "-D")
        self._start("slurmd", "-D", "-N", "localhost")
        self._await(lambda: self._ask("sinfo", "-h", "-o", "%t") == "idle", "an idle node")
        self._cleanup.callback(self._cancel_jobs)

    def _start(self, name, *arguments):
        with (self._folder / f"{name}.log").open("w") as log:
            daemon = subprocess.Popen(
                [name, *arguments], cwd=self._folder, env=self._environment, stdout=log, stderr=log
            )
        self._daemons[name] = daemon
        self._cleanup.callback(daemon.wait)
        self._cleanup.callback(daemon.terminate)

    def _await(self, condition, what):
        def ready():
            for name, daemon in self._daemons.items():
                if daemon.poll() is not None:
                    log = (self._folder / f"{name}.log").read_text()
                    raise UnavailableError(f"{name} does not start here: {log[-500:]}")
            return condition()

        wait_until(ready, what)

    def _cancel_jobs(self):
        self._ask("scancel", "--partition=all")
        wait_until(lambda: not self._ask("squeue", "-h"), "the jobs to end")

    def _ask(self, *command):
        done = subprocess.run(
            command, env=self._environment, capture_output=True, text=True, timeout=120, check=False
        )
        return done.stdout.strip()
