"""The kernel's perf events, the choice between them and the model, and doctor."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
from collections import Counter
from functools import cache
from pathlib import Path

from attaching import wait_until
from support import NOBODY, SKIDLESS, TIMEOUT, TestCase, main, program, require_tool, run, symbols

del os.environ["SKIDLESS_PMU"]
SYS_PTRACE, SYS_PERF_EVENT_OPEN = 101, 298
HARDWARE = ("--pmu", "hardware")
TOUCH_PAGES = (sys.executable, "-Sc", "import mmap; m = mmap.mmap(-1, 4096 * 20000)\n"
               "m.madvise(mmap.MADV_NOHUGEPAGE); m[::4096] = bytes(20000)")


@cache
def doctor():
    return json.loads(run(SKIDLESS, "doctor", "--json").stdout)


def denying(number):
    return program("cli/deny_call"), number, SKIDLESS


class Case(TestCase):
    def counts(self, *arguments, prefix=(SKIDLESS,)):
        self.succeed(*prefix, "stat", "--json", "-o", "counts.json", *arguments)
        return json.loads((self.folder / "counts.json").read_text())

    def refused(self, message, *argv):
        result = self.command(*argv, "--", "touch", "ran")
        self.assertEqual(result.returncode, 125, result.stderr)
        self.assertRegex(result.stderr, message)
        self.assertEqual(list(self.folder.iterdir()), [])

    def ours(self, fields):
        return self.succeed(SKIDLESS, "script", "-F", fields).stdout

    def perfs(self, fields):
        return self.succeed(require_tool("perf"), "script", "-F", fields).stdout

    def agreed(self, fields):
        """How often each line comes, which is the same for both tools."""
        ours, perfs = (Counter(tuple(line.split()) for line in text.splitlines())
                       for text in (self.ours(fields), self.perfs(fields)))
        self.assertEqual(ours, perfs)
        return ours

    def functions(self):
        total = Counter()
        for line, count in self.agreed("comm,ip,sym").items():
            total[line[0], line[2]] += count
        return total


class WithPerfEvents(Case):
    def setUp(self):
        super().setUp()
        if not doctor()["perf_events"]["user"]:
            self.skipTest("perf_event_open is denied here")
        self.writers = program("hardware/writers")
        self.watch = f"mem:{symbols(self.writers)['watched']:#x}/8:w:u"


class Counting(WithPerfEvents):
    def test_a_breakpoint_counts_threads_and_children_exactly(self):
        counts = self.counts("-e", self.watch, self.writers, 100)
        self.assertEqual((counts["pmu"], counts["ring"]), ("hardware", "user"))
        self.assertEqual([(event["count"], event["kind"]) for event in counts["events"]], [(600, "measured")])

    def test_each_thread_has_its_own_count(self):
        counts = self.counts(*HARDWARE, "--per-thread", "-e", self.watch, "sh", "-c", f"exec {self.writers} 100")
        self.assertEqual({thread["name"]: thread["events"][0]["count"] for thread in counts["threads"]},
                         {"in_main": 100, "in_thread": 200, "in_child": 300})
        self.assertEqual(counts["events"][0]["count"], 600)

    def test_programs_behave_as_natively_while_threads_are_followed(self):
        for name, status in (("processes/exec_from_thread", 0), ("signals/job_control", 0), ("processes/vfork", 0),
                             ("processes/leader_exits_first", 7), ("signals/death_by_abort", -signal.SIGABRT)):
            for options in ([], ["--per-thread"]):
                with self.subTest(name=name, options=options):
                    result = self.skidless("stat", "-e", "task-clock", *options, program(name))
                    self.assertEqual(result.returncode, status, result.stderr)

    def test_page_faults_are_those_that_perf_counts(self):
        ours = self.counts("-e", "page-faults:u", *TOUCH_PAGES)["events"][0]["count"]
        perfs = self.succeed(require_tool("perf"), "stat", "-x,", "-e", "page-faults:u", *TOUCH_PAGES).stderr
        self.assertGreater(ours, 20000)
        self.assertAlmostEqual(ours, int(perfs.split(",")[0]), delta=100)

    def test_time_is_in_perfs_unit_in_columns(self):
        line = self.succeed(SKIDLESS, "stat", "-x,", "-r2", "-e", "task-clock", "true").stderr
        self.assertRegex(line, r"^\d+\.\d\d,msec,task-clock,.*,measured\n$")

    def test_an_event_that_would_be_zero_or_cannot_be_had_is_refused(self):
        self.refused("always be 0", SKIDLESS, "stat", *HARDWARE, "-e", "cs:u")
        self.refused("aligned", SKIDLESS, "stat", "-e", "mem:0x1001/8:w:u")
        self.refused("has four", SKIDLESS, "stat", "-e", ",".join(f"mem:{0x1000 * n}:w:u" for n in range(1, 6)))
        self.refused("an address", SKIDLESS, "stat", "-e", "mem:watched")
        self.refused("did you mean 'task-clock'", SKIDLESS, "stat", "-e", "task-clok")


class Recording(WithPerfEvents):
    def record_writers(self, *options, rounds, stop=()):
        return self.succeed(SKIDLESS, "record", *HARDWARE, "-e", self.watch, *options, self.writers, rounds, *stop).stderr

    def test_every_write_of_a_threaded_forking_program_is_there(self):
        message = self.record_writers(rounds=500)
        self.assertRegex(message, r"^skidless: wrote 3,000 samples .*hardware; 1 in 1 of mem:.*measured\)\n$")
        self.assertEqual(self.functions(), {(name, name): 500 * times for times, name in
                                            enumerate(("in_main", "in_thread", "in_child"), 1)})
        summary = json.loads(self.succeed(SKIDLESS, "report", "--summary", "--json").stdout)
        self.assertEqual((summary["samples"], summary["sum_periods"]), (3000, 3000))

    def test_a_small_ring_wraps_and_all_is_either_kept_or_reported(self):
        message = self.record_writers("-m", 1, rounds=2000)
        kept = sum(self.functions().values())
        lost = re.search(r"([\d,]+) records were lost", message)
        self.assertGreater(kept * 40, 10 * 4096)
        self.assertAlmostEqual(kept + (int(lost[1].replace(",", "")) if lost else 0), 12000, delta=20)

    def test_a_loss_at_the_very_end_is_reported_and_is_in_the_file(self):
        if tuple(map(int, re.findall(r"\d+", os.uname().release)[:2])) < (6, 0):
            self.skipTest("only Linux 6.0 tells of that")
        message = self.record_writers("-m", 1, rounds=2000, stop=["stop"])
        lost = int(re.search(r"([\d,]+) records were lost", message)[1].replace(",", ""))
        self.assertGreater(lost, 6000)
        self.assertAlmostEqual(lost + len(self.ours("tid").splitlines()), 12000, delta=20)
        self.assertIn(f"{lost:,}", self.succeed(SKIDLESS, "report").stderr)
        self.assertIn("LOST events", self.succeed(require_tool("perf"), "report", "--stats").stdout)

    def test_a_period_holds_for_software_events(self):
        self.succeed(SKIDLESS, "record", "-e", "page-faults:u", "-c", 100, "-d", *TOUCH_PAGES)
        lines = self.agreed("period,addr")
        self.assertTrue(200 <= lines.total() < 240, lines.total())
        self.assertEqual({line[0] for line in lines}, {"100"})

    def test_the_clock_samples_with_call_chains(self):
        result = self.succeed(SKIDLESS, "record", "-e", "cpu-clock:u,page-faults:u", "-g", self.writers, 10**8)
        self.assertIn("4,000 a second of cpu-clock:u", result.stderr)
        self.assertEqual({line[-1] for line in self.agreed("event,tid,time,period")}, {"cpu-clock:u:", "page-faults:u:"})
        report = self.succeed(SKIDLESS, "report", "-e", "cpu-clock:u").stdout
        for word in ("measured", "children", "in_main", "in_thread", "in_child"):
            self.assertIn(word, report)

    def test_the_kernel_has_names_if_it_may_be_seen(self):
        if not doctor()["perf_events"]["kernel"] or Path("/proc/kallsyms").read_text()[:-1].rsplit("\n", 1)[-1].startswith("0000"):
            self.skipTest("the kernel or its addresses are hidden from this user")
        self.succeed(SKIDLESS, "record", "-e", "cpu-clock:k", *TOUCH_PAGES)
        for text in (self.ours("ip,sym,dso"), self.perfs("ip,sym,dso")):
            self.assertRegex(text, r"_fault \(\[kernel.kallsyms\]\)")

    def test_a_delay_leaves_out_samples_but_not_mappings(self):
        script = f"{self.writers} 10; sleep 1.5; {self.writers} 100"
        self.succeed(SKIDLESS, "record", "-e", self.watch, "-D", 750, "sh", "-c", script)
        self.assertEqual(self.functions()["in_child", "in_child"], 300)

    def test_a_running_process_is_followed_until_an_interrupt(self):
        with subprocess.Popen([self.writers, str(10**12)], start_new_session=True) as busy:
            try:
                wait_until(lambda: len(os.listdir(f"/proc/{busy.pid}/task")) == 2, "it has its thread")
                self.succeed(SKIDLESS, "record", "-e", "cpu-clock:u", "-p", busy.pid, "--duration", "0.3")
                self.assertLessEqual({"in_main", "in_thread"}, {name for _, name in self.functions()})
                with subprocess.Popen([SKIDLESS, "record", "-e", "cpu-clock", "-p", str(busy.pid), "-o", "second"],
                                      cwd=self.folder, stderr=subprocess.DEVNULL) as recorder:
                    wait_until(lambda: "perf_event" in Path(f"/proc/{recorder.pid}/maps").read_text(), "it has rings")
                    recorder.terminate()
                    self.assertEqual(recorder.wait(TIMEOUT), 0)
                self.assertTrue((self.folder / "second").exists())
                self.assertIsNone(busy.poll())
            finally:
                os.killpg(busy.pid, signal.SIGKILL)

    def test_the_status_is_the_programs_and_a_missing_one_leaves_no_file(self):
        self.assertEqual(self.skidless("record", "-e", "cpu-clock", "no-such-program").returncode, 127)
        self.assertEqual(list(self.folder.iterdir()), [])
        self.assertEqual(self.skidless("record", "-e", "cpu-clock", "sh", "-c", "exit 9").returncode, 9)

    def test_without_the_right_to_the_kernel_it_says_user_mode(self):
        paranoid = doctor()["perf_events"]["paranoid"]
        if paranoid != 2:
            self.skipTest(f"kernel.perf_event_paranoid is {paranoid}")
        copy = shutil.copy(SKIDLESS, self.folder)
        self.folder.chmod(0o777)
        user = {"user": NOBODY} if os.geteuid() == 0 else {}
        self.assertIn("measured in user mode", self.succeed(copy, "record", "-e", "faults", "true", **user).stderr)
        self.assertIn("faults:u", self.succeed(copy, "script", "-F", "event", **user).stdout)
        result = self.command(copy, "record", "-e", "faults:k", "true", **user)
        self.assertEqual(result.returncode, 125)
        self.assertIn("sysctl kernel.perf_event_paranoid=1", result.stderr)
        self.assertRegex(self.succeed(copy, "stat", "-e", "cs", "sleep", "0.01", **user).stderr, r"[1-9]\d*  cs +measured")


class Choice(Case):
    def test_software_events_work_beside_the_model_without_perf_events(self):
        counts = self.counts("-e", "page-faults,instructions,task-clock", *TOUCH_PAGES, prefix=denying(SYS_PERF_EVENT_OPEN))
        faults, instructions, time = counts["events"]
        self.assertEqual([event["kind"] for event in counts["events"]], ["measured", "exact", "measured"])
        self.assertTrue(faults["count"] > 20000 and instructions["count"] > 10**6 and time["count"] > 10**6)
        self.assertEqual([event.get("with_overhead") for event in counts["events"]], [True, None, True])

    def test_alone_they_are_counted_natively(self):
        counts = self.counts("-e", "page-faults", *TOUCH_PAGES, prefix=denying(SYS_PERF_EVENT_OPEN))
        self.assertIn("seccomp", counts["reason"])
        self.assertNotIn("with_overhead", counts["events"][0])
        self.assertTrue(20000 < counts["events"][0]["count"] < 23000)

    def test_a_denial_has_its_cause_and_the_next_step(self):
        self.refused("seccomp filter denies perf_event_open; .*--cap-add=PERFMON",
                     *denying(SYS_PERF_EVENT_OPEN), "record", *HARDWARE, "-e", "cpu-clock")
        self.refused("model cannot sample 'cpu-clock'.*seccomp", *denying(SYS_PERF_EVENT_OPEN), "record", "-e", "cpu-clock")

    def test_sampling_falls_back_on_the_model_and_says_why(self):
        result = self.succeed(*denying(SYS_PERF_EVENT_OPEN), "record", "-b", program("cli/calls"))
        self.assertRegex(result.stderr, r"^skidless: wrote .*software model of spr.*; on the model, as .+\)\n$")

    def test_counts_stay_on_the_model(self):
        counts = self.counts("-e", "instructions", program("cli/calls"))
        self.assertEqual((counts["pmu"], counts["events"][0]["count"]), ("model", 400_004))

    def test_without_a_pmu_no_other_event_is_taken_instead(self):
        if doctor()["pmus"]:
            self.skipTest("this machine has a PMU")
        for command in (["stat"], ["stat", "-e", "task-clock,cycles"], ["record"], ["mem", "record"], ["c2c", "record"]):
            self.refused("needs a PMU.*--pmu model", SKIDLESS, *command, *HARDWARE)

    def test_options_of_the_model_imply_it(self):
        for option in ("--model=skx", "--regions", "--isa=x86-64-v2", "--windows", "--driver-stats=s"):
            self.refused(f"{option.split('=')[0]} is for the model", SKIDLESS, "record", *HARDWARE, option)
        self.refused("model cannot sample", SKIDLESS, "record", "--model=skx", "-e", "cpu-clock")
        self.refused("within regions", SKIDLESS, "stat", "--regions", "-e", "instructions,task-clock")

    def test_the_environment_sets_the_default(self):
        self.refused("model cannot sample", "env", "SKIDLESS_PMU= Model ", SKIDLESS, "record", "-e", "cpu-clock")
        self.refused("SKIDLESS_PMU takes auto", "env", "SKIDLESS_PMU=fast", SKIDLESS, "stat")
        self.succeed("env", "SKIDLESS_PMU=hardware", SKIDLESS, "stat", "--model=skx", "true")

    def test_a_run_without_a_region_is_warned_of_and_marked(self):
        for command in ("stat", "record"):
            self.assertIn("entered no region", self.succeed(SKIDLESS, command, "--regions", "true").stderr)
        self.assertEqual(self.counts("--regions", "true")["regions"], "not entered")
        self.assertEqual(self.counts("--regions", program("regions/example"))["regions"], "entered")


class Doctor(Case):
    def test_it_agrees_with_the_kernels_files(self):
        text = self.succeed(SKIDLESS, "doctor").stdout
        paranoid = Path("/proc/sys/kernel/perf_event_paranoid")
        name = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[1]
        self.assertRegex(text, rf"(?s)CPU +{re.escape(name)}.*Hypervisor.*Counters.*PEBS.*LBR.*ptrace scope.*seccomp")
        self.assertEqual(doctor()["perf_events"]["paranoid"], int(paranoid.read_text()) if paranoid.exists() else None)
        self.assertEqual(bool(doctor()["pmus"]), any(Path("/sys/bus/event_source/devices").glob("cpu*")))
        self.assertEqual(bool(doctor()["hypervisor"]), " hypervisor" in Path("/proc/cpuinfo").read_text())

    def test_each_command_uses_what_it_says(self):
        for row in doctor()["commands"]:
            with self.subTest(row["command"]):
                result = self.skidless(*row["command"].split(), "true")
                self.assertEqual(result.returncode, 0 if row["uses"] else 125)
                self.assertEqual("software model" in result.stderr, row["uses"] == "model")

    def test_what_is_denied_has_a_step(self):
        for number, unlocks, step, command in ((SYS_PTRACE, "the model", "SYS_PTRACE", "stat"),
                                               (SYS_PERF_EVENT_OPEN, "the kernel's perf events", "PERFMON", "record -e cpu-clock")):
            facts = json.loads(self.succeed(*denying(number), "doctor", "--json").stdout)
            self.assertTrue(facts["seccomp"])
            self.assertIn(step, {row["unlocks"]: row["step"] for row in facts["steps"]}[unlocks])
            self.assertIsNone({row["command"]: row["uses"] for row in facts["commands"]}[command])


class RealCounters(Case):
    def require(self, key, what):
        if not doctor()["pmus"] or not all(pmu["counters"] and pmu[key] for pmu in doctor()["pmus"]):
            self.skipTest(f"doctor finds no {what}")

    def test_instructions_are_near_the_exact_count(self):
        self.require("counters", "counters")
        exact, real = (self.counts("--pmu", pmu, "-e", "instructions:u", program("exact/long_loop"))["events"][0]
                       for pmu in ("model", "hardware"))
        self.assertAlmostEqual(real["count"], exact["count"], delta=exact["count"] / 20)

    def test_perf_reads_the_default_samples_as_we_do(self):
        self.require("counters", "counters")
        self.succeed(SKIDLESS, "record", *HARDWARE, program("hardware/writers"), 10**8)
        self.assertLessEqual({"in_main", "in_thread", "in_child"}, {name for _, name in self.functions()})

    def test_branch_stacks(self):
        self.require("lbr_depth", "LBR")
        self.succeed(SKIDLESS, "record", *HARDWARE, "-b", program("hardware/writers"), 10**8)
        self.assertRegex(self.perfs("brstacksym"), r"in_child\+0x\w+/in_child\+")

    def test_loads_and_stores(self):
        self.require("model", "CPU that we know")
        self.require("max_precise", "PEBS")
        self.succeed(SKIDLESS, "mem", "record", *HARDWARE, program("hardware/writers"), 10**8)
        self.assertIn("watched", self.succeed(SKIDLESS, "mem", "report").stdout)


if __name__ == "__main__":
    main()
