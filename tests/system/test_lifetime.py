"""How a program starts under skidless, and how it runs on when the measurement ends."""

import os
import resource
import shutil
import signal
import socket
import subprocess

from support import MODES, NOBODY, SKIDLESS, TIMEOUT, TestCase, main, program


class Start(TestCase):
    def test_the_program_inherits_what_it_would_natively(self):
        def prepare():
            signal.signal(signal.SIGCHLD, signal.SIG_IGN)
            signal.signal(signal.SIGINT, signal.SIG_IGN)
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTRAP, signal.SIGCHLD])
            resource.setrlimit(resource.RLIMIT_NOFILE, (100, 200))
            os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
            os.nice(1)

        argv = [program("parts/inherited"), "two words", "", "-e"]
        with open(os.devnull, "rb") as extra:
            for preparation in (None, prepare):
                options = {"input": "typed\n", "env": {"ONLY": "this"}, "umask": 0o027,
                           "pass_fds": [extra.fileno()], "preexec_fn": preparation}
                native = self.succeed(*argv, **options).stdout
                for mode in MODES:
                    with self.subTest(mode=mode, unusual=bool(preparation)):
                        self.assertEqual(self.succeed(SKIDLESS, *mode, *argv, **options).stdout,
                                         native)

    def test_a_delay_that_ends_while_threads_are_blocked(self):
        samples = self.record("-b", "-D", 300, "-c", 100_003, program("parts/blocked_calls"))
        self.assertEqual(len({sample.tid for sample in samples}), 6)

    def test_a_set_uid_program_gets_its_user(self):
        if os.geteuid() != 0 or os.statvfs(self.folder).f_flag & os.ST_NOSUID:
            self.skipTest("it takes root, and a file system that honours set-uid")
        copy = shutil.copy(shutil.which("id"), self.folder)
        os.chown(copy, NOBODY, -1)
        os.chmod(copy, 0o4755)
        native = self.succeed(copy, "-u").stdout
        for mode in MODES:
            with self.subTest(mode):
                result = self.succeed(SKIDLESS, *mode, "sh", "-c", "./id -u; true")
                self.assertEqual(result.stdout, native)
                self.assertIn("ran natively", result.stderr)


class End(TestCase):
    def connect(self):
        """Our end of a socket, as a file, and the end for the program."""
        ours, theirs = socket.socketpair()
        ours.settimeout(TIMEOUT)
        file = ours.makefile("rwb", buffering=0)
        for end in (ours, theirs, file):
            self.addCleanup(end.close)
        return file, theirs

    def answer_of(self, daemon):
        daemon.write(b"?")
        return daemon.readline()

    def leave_daemon(self, *wrapper):
        """What the command said, and what the daemon answered after it had ended."""
        daemon, its_end = self.connect()
        messages = self.succeed(*wrapper, program("parts/daemon"), stdin=its_end).stderr
        its_end.close()
        return messages, self.answer_of(daemon)

    def test_a_daemon_runs_on_natively(self):
        _, native = self.leave_daemon()
        self.assertRegex(native, b"^finished")
        for mode in MODES:
            with self.subTest(mode):
                messages, answer = self.leave_daemon(SKIDLESS, *mode)
                self.assertEqual(answer, native)
                self.assertIn("ran natively", messages)

    def test_a_skidless_that_is_killed_leaves_no_process_waiting(self):
        for mode in MODES:
            with self.subTest(mode):
                daemon, its_end = self.connect()
                script = '"$0" && echo started && exec sleep 60'
                with subprocess.Popen([SKIDLESS, *mode, "sh", "-c", script, program("parts/daemon")],
                                      cwd=self.folder, stdin=its_end, stdout=its_end,
                                      start_new_session=True) as skidless:
                    its_end.close()
                    try:
                        self.assertEqual(daemon.readline(), b"started\n")
                    finally:
                        # The daemon has a session of its own.
                        os.killpg(skidless.pid, signal.SIGKILL)
                self.assertEqual(daemon.readline(), b"")


if __name__ == "__main__":
    main()
