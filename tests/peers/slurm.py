"""A Slurm cluster of one node on loopback, with its accounting."""

import getpass
import os
import socket
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

from loopback import eventually, free_port, is_listening

# Without these, the daemons listen on every address.
ON_LOOPBACK = "CommunicationParameters=NoCtldInAddrAny,NoInAddrAny"


class Slurm:
    def __init__(self, folder):
        self.folder = folder
        self.environment = {"SLURM_CONF": str(folder / "slurm.conf")}

    def __call__(self, *command):
        """Runs one of Slurm's commands, and returns its output."""
        done = subprocess.run(
            command,
            cwd=self.folder,
            env={**os.environ, **self.environment},
            capture_output=True,
            text=True,
            check=False,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    def submit(self, name, script, *options):
        """Returns the job's id."""
        job = [f"--job-name={name}", f"--wrap={script}", "--output=/dev/null"]
        return self("sbatch", "--parsable", *job, *options).strip()

    @contextmanager
    def daemon(self, name, *options):
        with subprocess.Popen(
            [f"/usr/sbin/{name}", *options],
            env={**os.environ, **self.environment},
            stdout=subprocess.DEVNULL,
            stderr=(self.folder / f"{name}.log").open("w"),
        ) as process:
            try:
                yield
            finally:
                process.kill()


def write_private(file, lines):
    file.touch(mode=0o600)
    file.write_text("\n".join(lines) + "\n")


def configure(folder, database, accounting_port):
    host = socket.gethostname().split(".")[0]
    user = getpass.getuser()
    shared = [f"SlurmUser={user}", f"AuthInfo=socket={folder}/munge", ON_LOOPBACK]
    accounting = [
        f"DbdHost={host}",
        "DbdAddr=127.0.0.1",
        f"DbdPort={accounting_port}",
        f"PidFile={folder}/slurmdbd.pid",
        "StorageType=accounting_storage/mysql",
        "StorageHost=127.0.0.1",
        f"StoragePort={database.port}",
        "StorageUser=root",
        f"StorageLoc={database.database}",
    ]
    write_private(folder / "slurmdbd.conf", shared + accounting)
    cluster = [
        "ClusterName=test",
        f"SlurmctldHost={host}(127.0.0.1)",
        f"SlurmctldPort={free_port()}",
        f"SlurmctldPidFile={folder}/slurmctld.pid",
        f"StateSaveLocation={folder}/state",
        f"SlurmdUser={user}",
        f"SlurmdPort={free_port()}",
        f"SlurmdPidFile={folder}/slurmd.pid",
        f"SlurmdSpoolDir={folder}/spool",
        "SlurmdParameters=config_overrides",
        "ProctrackType=proctrack/linuxproc",
        "SelectType=select/cons_tres",
        "SelectTypeParameters=CR_CPU_Memory",
        "SchedulerParameters=batch_sched_delay=0",
        "JobAcctGatherType=jobacct_gather/linux",
        "JobAcctGatherFrequency=1",
        "AccountingStorageType=accounting_storage/slurmdbd",
        "AccountingStorageHost=127.0.0.1",
        f"AccountingStoragePort={accounting_port}",
        f"AccountingStoragePass={folder}/munge",
        "DefMemPerCPU=100",
        f"NodeName={host} NodeAddr=127.0.0.1 CPUs=32 RealMemory=16000",
        f"PartitionName=batch Nodes={host} Default=YES",
    ]
    write_private(folder / "slurm.conf", shared + cluster)


@contextmanager
def running_slurm(database):
    """`database` is an empty one on a MariaDB server."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        # MUNGE wants its socket where every user can reach it.
        folder.chmod(0o755)
        (folder / "spool").mkdir()
        slurm = Slurm(folder)
        accounting_port = free_port()
        configure(folder, database, accounting_port)

        slurm("/usr/sbin/mungekey", f"--keyfile={folder}/munge.key")
        munge_options = [
            "--foreground",
            f"--socket={folder}/munge",
            f"--key-file={folder}/munge.key",
            f"--pid-file={folder}/munge.pid",
            f"--seed-file={folder}/munge.seed",
        ]
        stack.enter_context(slurm.daemon("munged", *munge_options))
        eventually((folder / "munge").exists)
        stack.enter_context(slurm.daemon("slurmdbd", "-D"))
        eventually(lambda: is_listening(accounting_port))
        stack.enter_context(slurm.daemon("slurmctld", "-D"))
        stack.enter_context(slurm.daemon("slurmd", "-D"))
        eventually(lambda: "idle" in slurm("sinfo", "--noheader", "--format=%T"))
        yield slurm
