"""`rankex serve` as a child process."""

from __future__ import annotations

import os
import select
import shutil
import subprocess
import sys
import sysconfig
import tempfile

PathLike = str | os.PathLike[str]


class Server:
    """A server on a free port of this machine, ready once it is made. Use it in `with`, or stop it.

    `path` is the folder of an application or of a cross-encoder, and `flags` are those of `rankex
    serve`. `command` names another rankex than the one that came with this package.
    """

    def __init__(
        self,
        path: PathLike,
        *flags: PathLike,
        docs: PathLike | None = None,
        scratch: bool = False,
        command: PathLike | None = None,
        timeout: float = 600,
    ) -> None:
        own = shutil.which("rankex", path=sysconfig.get_path("scripts"))
        arguments = [command or own or "rankex", "serve", path, *flags]
        if not any(os.fspath(flag).partition("=")[0] == "--port" for flag in flags):
            arguments += ["--port", "0"]
        arguments += ["--docs", docs] if docs is not None else []
        arguments += ["--scratch"] if scratch else []
        self._log = tempfile.TemporaryFile("a+b")  # noqa: SIM115
        self._last_log = ""
        self.process = subprocess.Popen(
            arguments, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=self._log, text=True
        )
        try:
            self.url = self._wait_for_url(timeout)
        except BaseException:
            self.process.kill()
            self.stop()
            raise

    def _wait_for_url(self, timeout: float) -> str:
        assert self.process.stdout is not None
        if not select.select([self.process.stdout], [], [], timeout)[0]:
            raise TimeoutError(f"rankex serve was not ready within {timeout} seconds")
        line: str = self.process.stdout.readline()
        if not line:
            raise RuntimeError(f"rankex serve did not start: {self.log.strip()}")
        return line.split()[-1]

    @property
    def port(self) -> int:
        return int(self.url.rpartition(":")[2])

    @property
    def log(self) -> str:
        """Its warnings and reloads so far."""
        if not self._log.closed:
            self._log.seek(0)
            self._last_log = self._log.read().decode(errors="replace")
        return self._last_log

    def stop(self) -> None:
        """Waits for the requests under way, and copies the log to standard error."""
        if self._log.closed:
            return
        self.process.terminate()
        self.process.communicate()
        sys.stderr.write(self.log)
        self._log.close()

    def __enter__(self) -> Server:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
