"""Starting a command's process so that it can be ended, with all that it started."""

import marshal
import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

if sys.platform == "win32":
    import errno

    from strata.system import executables

    class Child:
        def __init__(
            self, command: Sequence[str], folder: Path, environment: dict[str, str], stdin: bool
        ) -> None:
            # `npm` is really npm.cmd, which Windows does not find unaided.
            name = str(folder / command[0]) if os.path.dirname(command[0]) else command[0]
            if not (program := executables.find(name, environment)):
                raise OSError(errno.ENOENT, os.strerror(errno.ENOENT))
            self.process = subprocess.Popen(
                [program, *command[1:]],
                cwd=folder,
                env=environment,
                stdin=None if stdin else subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                bufsize=0,
            )

        def stop(self, number: int) -> None:
            if number == signal.SIGINT:  # the console has told it too
                with suppress(subprocess.TimeoutExpired):
                    self.process.wait(3)
            if self.process.poll() is None:
                if taskkill := executables.find("taskkill", os.environ):
                    tree = [taskkill, "/F", "/T", "/PID", str(self.process.pid)]
                    with suppress(OSError):
                        subprocess.run(tree, capture_output=True)
                self.process.kill()

        def over(self) -> bool:
            return self.process.poll() is not None

        def wait(self) -> int:
            return self.process.wait()

else:
    import selectors
    import socket

    def _has_terminal() -> bool:
        try:
            os.close(os.open("/dev/tty", os.O_RDONLY | os.O_NONBLOCK))
        except OSError:
            return False
        return True

    class Child:
        def __init__(
            self, command: Sequence[str], folder: Path, environment: dict[str, str], stdin: bool
        ) -> None:
            if any("\0" in text for text in (*command, *environment, *environment.values())):
                raise ValueError("a null character")
            # In our process group, password prompts and Ctrl-Z work as they do in a shell. Only
            # Linux can find the descendants without a group of their own.
            shares_terminal = stdin and os.path.exists("/proc/self/stat") and _has_terminal()
            job = marshal.dumps((list(command), environment, shares_terminal))
            supervisor = Path(__file__).with_name("supervisor.py")
            self._channel, theirs = socket.socketpair()
            try:
                self.process = subprocess.Popen(
                    [sys.executable, "-I", "-S", supervisor, str(theirs.fileno())],
                    cwd=folder,
                    stdin=None if stdin else subprocess.DEVNULL,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.PIPE,
                    bufsize=0,
                    pass_fds=[theirs.fileno()],
                    start_new_session=not shares_terminal,
                )
            except OSError:
                self._channel.close()
                raise
            finally:
                theirs.close()
            with suppress(OSError):
                self._channel.sendall(b"%d\n%s" % (len(job), job))

        def stop(self, number: int) -> None:
            """Has the signal sent to every process, and then SIGKILL to those that stay."""
            with suppress(OSError):
                self._channel.send(bytes([number]))

        def over(self) -> bool:
            """Whether the command itself has ended. Its descendants may still be exiting."""
            with selectors.DefaultSelector() as selector:
                selector.register(self._channel, selectors.EVENT_READ)
                return bool(selector.select(0))

        def wait(self) -> int:
            """The status, negative for a signal. Raises OSError if the command never started."""
            answer = b""
            with self._channel, suppress(OSError):
                answer = self._channel.recv(100)
            own = self.process.wait()
            what, _, number = answer.partition(b" ")
            if what == b"unstarted":
                raise OSError(int(number), os.strerror(int(number)))
            return int(number) if answer else own or -signal.SIGKILL
