"""Python scripts in processes of their own, forked from a server that has imported TFX, which takes seconds.

A test of start-up itself, or of what is imported or printed then, needs `subprocess`.
"""

import multiprocessing
import os
import runpy
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from subprocess import CompletedProcess, TimeoutExpired

SERVER = multiprocessing.get_context("forkserver")
SERVER.set_forkserver_preload(["preloaded"])


class Forked:
    """Like `Popen([sys.executable, *command], stdout=PIPE, stderr=PIPE, text=True)`, but killed when its block ends.

    It has the caller's environment, working directory and umask as they are now, and an empty standard input.
    """

    def __init__(self, command, cwd=None, env=None):
        self.args = [str(argument) for argument in command]
        os.umask(umask := os.umask(0o077))
        readers, writers = zip(SERVER.Pipe(duplex=False), SERVER.Pipe(duplex=False), strict=True)
        setting = (cwd or Path.cwd(), dict(os.environ if env is None else env), umask)
        self._process = SERVER.Process(target=_become, args=(self.args, writers, *setting))
        self._process.start()
        self.pid = self._process.pid
        self.stdout, self.stderr = (os.fdopen(os.dup(reader.fileno())) for reader in readers)
        for end in (*readers, *writers):
            end.close()

    @property
    def returncode(self):
        return self._process.exitcode

    def send_signal(self, number):
        if self.returncode is None:
            os.kill(self.pid, number)

    def kill(self):
        self.send_signal(signal.SIGKILL)

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.returncode is None:
            raise TimeoutExpired(self.args, timeout)
        return self.returncode

    def communicate(self, timeout=None):
        with ThreadPoolExecutor() as readers:  # Both at once, or the script could wait at a full pipe.
            texts = [readers.submit(stream.read) for stream in (self.stdout, self.stderr)]
            try:
                self.wait(timeout)
            finally:
                self.kill()
            return tuple(text.result() for text in texts)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
        self.wait()
        self.stdout.close()
        self.stderr.close()


def run_forked(command, timeout=300, **options):
    with Forked(command, **options) as process:
        stdout, stderr = process.communicate(timeout)
    return CompletedProcess(process.args, process.returncode, stdout, stderr)


def _become(command, pipes, folder, environment, umask):
    for descriptor, pipe in enumerate(pipes, 1):
        os.dup2(pipe.fileno(), descriptor)
        pipe.close()
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    os.umask(umask)
    sys.argv = command
    sys.path.insert(0, str(Path(command[0]).parent))
    runpy.run_path(command[0], run_name="__main__")
