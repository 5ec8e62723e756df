"""skidless plan, as a user runs it. Placements are checked against Intel's lists, read here."""

import csv
import functools
import json
import random
import re
import shlex
import unittest

import support

SHARED = support.CHECKOUT.parent / "shared"
PERFMON = SHARED / "perfmon"
LISTS = {
    "knl": "knightslanding", "skx": "skylakex", "icx": "icelakex", "spr": "sapphirerapids",
    "gnr": "graniterapids", "srf": "sierraforest", "lnl": "lunarlake_lioncove",
    "lnl-e": "lunarlake_skymont", "ptl": "pantherlake_cougarcove",
    "ptl-e": "pantherlake_darkmont", "cwf": "clearwaterforest",
}

WRITES_ON_0 = "cpu/event=0xb7,umask=0x1,offcore_rsp=0x100/u"
WRITES_ON_1 = "cpu/event=0xb7,umask=0x2,offcore_rsp=0x100/k"
OUTSTANDING = "cpu/event=0xb7,umask=0x1,offcore_rsp=1ull<<38/"
OUTSTANDING_READS = "cpu/event=0xb7,umask=0x1,offcore_rsp=1ull<<38|1/"
READS = "cpu/event=0xb7,umask=0x1,offcore_rsp=0x1/"

FOUR = "r1c4,r2c4,r4c4,r8c4"  # each may use any general counter


def both_orders(a, b):
    return (a, b), (b, a)


def places(plan):
    """{name: (counter, config, register, share)}"""
    return {event["name"]: (event["counter"], event["config"], event["register"], group["share"])
            for group in plan["groups"] for event in group["events"]}


def shares(plan):
    return [round(group["share"], 3) for group in plan["groups"]]


def rejected(plan):
    return {event["name"]: event["reason"] for event in plan["rejected"]}


def linux(plan, name):
    return " ".join(note["note"] for note in plan["linux"] if note["name"] == name)


class PlanCase(support.TestCase):
    def plan(self, model, events, *options):
        result = self.skidless("plan", "--json", "--model", model, "-e", events, *options)
        self.assertIn(result.returncode, (0, 1), result.stderr)
        plan = json.loads(result.stdout)
        self.assertEqual(result.returncode, 1 if plan["rejected"] else 0)
        return plan


class KnightsLanding(PlanCase):
    def test_case_1_refuses_the_first_event_and_names_the_other_umask(self):
        for pair in both_orders(WRITES_ON_0, WRITES_ON_1):
            for form in "%s,%s", "{%s,%s}":
                plan = self.plan("knl", form % pair)
                self.assertEqual(places(plan), {WRITES_ON_1: ("gp1", "0x2b7", "0x1a7", 1)})
                self.assertRegex(rejected(plan)[WRITES_ON_0], "umask[= ]0x0?2")
                self.assertIn("gp0, the wrong counter", linux(plan, WRITES_ON_1))

    def test_case_1_mended_shares_the_register_but_not_the_counter(self):
        mended = WRITES_ON_0.replace("umask=0x1", "umask=0x2")
        self.assertEqual(shares(self.plan("knl", f"{mended},{WRITES_ON_1}")), [0.5, 0.5])
        plan = self.plan("knl", f"{{{mended},{WRITES_ON_1}}}")
        self.assertIn("compete for counter gp1", rejected(plan)[WRITES_ON_1])
        self.assertIn("Linux accepts it", linux(plan, WRITES_ON_1))

    def test_partial_writes_cannot_be_precise_although_linux_tries(self):
        precise = WRITES_ON_1 + "p"
        for events in precise, f"{{{precise},r3c,{precise}}}":
            plan = self.plan("knl", events)
            self.assertIn(precise, rejected(plan))
            self.assertIn("Linux accepts it", linux(plan, precise))

    def test_case_2_fits_in_both_orders(self):
        for pair in both_orders(OUTSTANDING, READS):
            for form in "%s,%s", "{%s,%s}":
                self.assertEqual(places(self.plan("knl", form % pair)),
                                 {OUTSTANDING: ("gp0", "0x1b7", "0x1a6", 1),
                                  READS: ("gp1", "0x2b7", "0x1a7", 1)})

    def test_case_2_needs_one_order_on_linux(self):
        self.assertEqual(self.plan("knl", f"{{{OUTSTANDING},{READS}}}")["linux"], [])
        self.assertRegex(linux(self.plan("knl", f"{{{READS},{OUTSTANDING}}}"), OUTSTANDING),
                         "Linux refuses.*first in the group")
        packed = self.plan("knl", f"{READS},{OUTSTANDING}", "--pack")
        self.assertEqual(packed["command"],
                         f"perf stat -e '{{cpu/config=0x1b7,config1=0x4000000000/,{READS}}}'")

    def test_case_3_takes_turns_or_is_refused(self):
        for first, second in both_orders(OUTSTANDING, OUTSTANDING_READS):
            plan = self.plan("knl", f"{first},{second}")
            self.assertEqual(places(plan),
                             dict.fromkeys((first, second), ("gp0", "0x1b7", "0x1a6", 0.5)))
            self.assertRegex(plan["groups"][1]["reason"], "register 0x1a6.*counter gp0")
            plan = self.plan("knl", f"{{{first},{second}}}")
            self.assertEqual(places(plan), {first: ("gp0", "0x1b7", "0x1a6", 1)})
            self.assertRegex(rejected(plan)[second], "register 0x1a6.*counter gp0.*another group")
            self.assertEqual(plan["linux"], [])


class Shares(PlanCase):
    def test_five_events_on_four_counters(self):
        self.assertEqual(shares(self.plan("skx", FOUR + ",r10c4")), [0.8] * 5)

    def test_smt_off_doubles_the_counters_however_it_is_said(self):
        for words in ["--smt", "off"], ["--smt=OFF"], ["--no-smt"]:
            self.assertEqual(shares(self.plan("skx", FOUR + ",r10c4", *words)), [1] * 5)
        for words in ["--smt"], ["--smt", "on"], ["--smt", "--watchdog=off"]:
            self.assertEqual(shares(self.plan("skx", FOUR + ",r10c4", *words)), [0.8] * 5)

    def test_a_pinned_event_always_runs(self):
        self.assertEqual(shares(self.plan("skx", FOUR + ",r10c4:D")), [0.75] * 4 + [1])

    def test_the_watchdog_starves_a_valid_group_and_the_one_behind_it(self):
        events = f"{{cycles,{FOUR}}},instructions"
        self.assertEqual(shares(self.plan("skx", events)), [1, 1])
        for words in ["--watchdog"], ["--watchdog", "on"]:
            plan = self.plan("skx", events, *words)
            self.assertEqual(shares(plan), [0, 0.5])
            self.assertIn("nmi_watchdog=0", plan["groups"][0]["reason"])
            self.assertIn("ahead of it", plan["groups"][1]["reason"])

    def test_a_pinned_group_that_does_not_fit_never_runs(self):
        plan = self.plan("skx", f"{{{FOUR}}}:D,r10c4:D,cycles")
        self.assertEqual(shares(plan), [1, 0, 1])
        self.assertIn("do not pin", plan["groups"][1]["reason"])

    def test_every_group_that_waits_has_a_reason(self):
        rng = random.Random(4)
        groups = ["cycles", "r4a4", "r8a4", "r1d1:D", "r1c4:e", "{r2d1,r4d1,r8d1}", f"{{{FOUR}}}"]
        for _ in range(30):
            plan = self.plan("spr", ",".join(rng.choices(groups, k=rng.randint(2, 8))))
            for group in plan["groups"]:
                self.assertEqual(group["share"] < 1, bool(group["reason"]), plan)

    def test_a_weak_group_falls_apart_only_if_it_must(self):
        self.assertEqual(shares(self.plan("skx", f"{{{FOUR}}}:W")), [1])
        self.assertEqual(shares(self.plan("skx", f"{{{FOUR},r10c4}}:W")), [0.8] * 5)

    def test_an_exclusive_group_runs_by_itself(self):
        plan = self.plan("skx", "r1c4:e,r2c4")
        self.assertEqual(shares(plan), [0.5, 0.5])
        self.assertIn("exclusive", plan["groups"][1]["reason"])


class Reasons(PlanCase):
    def test_only_the_events_that_compete_are_named(self):
        plan = self.plan("spr", "{cycles,r4a4,r1c4,r8a4,r2c4}")
        self.assertEqual(list(places(plan)), ["cycles", "r4a4", "r1c4", "r2c4"])
        self.assertRegex(rejected(plan)["r8a4"], "^r4a4 and r8a4 cannot.*counter gp0\\.")

    def test_three_offcore_values_compete_for_two_registers(self):
        events = [f"cpu/event=0x2a,umask=1,offcore_rsp=0x1000{value}/" for value in (1, 2, 4)]
        plan = self.plan("spr", "{r1c4,%s}" % ",".join(events))
        self.assertIn("registers 0x1a6 and 0x1a7", rejected(plan)[events[2]])
        self.assertNotIn("r1c4", rejected(plan)[events[2]])

    def test_an_offcore_value_that_can_match_nothing_is_refused(self):
        for model, code in ("snb", 0x1b7), ("skx", 0x1bb), ("spr", 0x12a), ("lnl", 0x12b), ("srf", 0x2b7):
            with self.subTest(model):
                events = {f"cpu/config={code:#x},offcore_rsp={value:#x}/": lack for value, lack in
                          ((0, "request"), (0x10000, "request"), (1, "response"), (0x10001, None))}
                reasons = rejected(self.plan(model, ",".join(events)))
                self.assertEqual({name: re.search("count nothing.* selects no (\\w+);", reason)[1]
                                  for name, reason in reasons.items()},
                                 {name: lack for name, lack in events.items() if lack})
        self.assertIn("r1b7", rejected(self.plan("knl", "r1b7")))
        # An E-core has requests above its responses too: these are full streaming writes.
        self.assertEqual(rejected(self.plan("srf", "r1b7/offcore_rsp=0x800000010000/")), {})

    def test_an_unknown_name_leaves_the_rest_planned(self):
        plan = self.plan("spr", "{cylces,instructions}")
        self.assertIn("cycles", rejected(plan)["cylces"])
        self.assertEqual(places(plan), {"instructions": ("fixed0", "0xc0", None, 1)})

    def test_loads_need_their_helper_on_spr_only(self):
        self.assertIn("ENODATA", linux(self.plan("spr", "mem-loads:pp"), "mem-loads:pp"))
        self.assertEqual(self.plan("spr", "{mem-loads-aux,mem-loads:pp}")["linux"], [])
        self.assertEqual(self.plan("gnr", "mem-loads:pp")["linux"], [])

    def test_text_has_the_places_and_the_reasons(self):
        result = self.skidless("plan", "--model", "knl", "-e", f"{WRITES_ON_0},{WRITES_ON_1}")
        self.assertEqual(result.returncode, 1)
        self.assertRegex(result.stdout, r"runs 100% of the time\n +gp1 +0x2b7 +0x1a7=0x100 +cpu/")
        self.assertIn(f"Rejected:\n  {WRITES_ON_0}\n", result.stdout)

    def test_bad_usage_and_bad_input_have_their_own_statuses(self):
        for words, status in (([], 2), (["-e", "cycles", "--smt=maybe"], 2),
                              (["-e", "cycles", "stray"], 2), (["-e", "{cycles"], 1)):
            result = self.skidless("plan", *words)
            self.assertEqual((result.returncode, result.stdout), (status, ""), words)
            self.assertTrue(result.stderr)


class Packing(PlanCase):
    def test_the_watchdog_takes_a_counter(self):
        self.assertEqual(shares(self.plan("skx", "cycles," + FOUR, "--pack")), [1])
        plan = self.plan("skx", "cycles," + FOUR, "--pack", "--watchdog")
        self.assertEqual((shares(plan), plan["proven_fewest"]), ([0.5, 0.5], True))

    def test_groups_stay_together_with_their_modifiers(self):
        plan = self.plan("skx", "{r1c4,r2c4}:u,{r4c4,r8c4}:k,r10c4:D", "--pack")
        self.assertEqual(plan["command"], "perf stat -e '{r10c4}:D,{r1c4:u,r2c4:u},{r4c4:k,r8c4:k}'")
        self.assertEqual(shares(plan), [1, 0.5, 0.5])

    def test_a_hybrid_cpu_has_its_core_named(self):
        self.assertEqual(self.plan("lnl-e", "Cycles:u", "--pack")["command"],
                         "perf stat -e '{cpu_atom/cycles/u}'")


@functools.cache
def intel_list(model):
    (path,) = PERFMON.glob(f"*/events/{LISTS[model]}_core.json")
    return {event["EventName"]: event for event in json.loads(path.read_text())["Events"]}


def numbers(text):
    return [int(word, 16) for word in text.split(",")]


@unittest.skipUnless(PERFMON.is_dir(), f"Intel's event lists are not in {PERFMON}")
class IntelLists(PlanCase):
    def plan(self, model, events, *options):
        return super().plan(model, events, "--event-lists", PERFMON, *options)

    def check_event(self, event, listed):
        if fixed := re.fullmatch(r"Fixed counter (\d)", listed["Counter"]):
            self.assertEqual(event["counter"], "fixed" + fixed[1], event)
        else:
            self.assertIn(event["counter"], [f"gp{n}" for n in numbers(listed["Counter"])], event)
        if any(numbers(listed["MSRIndex"])):
            self.assertIn(int(event["register"], 16), numbers(listed["MSRIndex"]), event)
            self.assertEqual(int(event["config1"], 16), int(listed["MSRValue"], 16), event)

    def check_group(self, events, intel):
        counters = [event["counter"] for event in events]
        self.assertEqual(len(set(counters)), len(counters), events)
        values = {}
        for event in events:
            self.check_event(event, intel[event["name"]])
            if event["register"]:
                self.assertEqual(values.setdefault(event["register"], event["config1"]),
                                 event["config1"], events)
            if intel[event["name"]].get("TakenAlone") == "1":
                self.assertEqual([c for c in counters if c.startswith("gp") and c != event["counter"]],
                                 [], events)

    def pack(self, model, names):
        plan = self.plan(model, ",".join(names), "--pack")
        self.assertCountEqual([*places(plan), *rejected(plan)], names)
        for group in plan["groups"]:
            self.check_group(group["events"], intel_list(model))
        self.assertTrue(plan["proven_fewest"], (model, names))
        return plan

    def test_every_case_reaches_its_fewest_groups(self):
        lines = (SHARED / "plans/cases.tsv").read_text().splitlines()
        cases = list(csv.DictReader((line for line in lines if line[0] != "#"), delimiter="\t"))
        self.assertTrue(cases)
        for case in cases:
            with self.subTest(case["id"]):
                plan = self.pack(case["cpu"], case["events"].split(","))
                self.assertEqual(plan["rejected"], [])
                self.assertEqual(len(plan["groups"]), int(case["min_groups"]))
                # Typed back in, the line is a list of groups that Linux opens.
                again = self.plan(case["cpu"], shlex.split(plan["command"])[3])
                self.assertEqual(places(again), places(plan))
                self.assertNotIn("refuses to add", json.dumps(again["linux"]))

    def test_random_lists_on_every_cpu_are_packed_to_their_bound(self):
        rng = random.Random(3)
        for model in LISTS:
            names = [name for name in intel_list(model) if "." in name]
            for size in 12, 60, 300:
                with self.subTest(model=model, size=size):
                    self.pack(model, rng.sample(names, min(size, len(names))))

    def test_taken_alone_binds_although_linux_ignores_it(self):
        alone, other = "FRONTEND_RETIRED.DSB_MISS", "BR_INST_RETIRED.COND"
        plan = self.plan("spr", f"{{{alone},{other},INST_RETIRED.ANY}}")
        self.assertEqual(list(rejected(plan)), [other])
        self.assertIn("TakenAlone", rejected(plan)[other])
        self.assertIn("TakenAlone", linux(plan, other))
        plan = self.plan("spr", f"{alone},{other}")
        self.assertEqual(shares(plan), [0.5, 0.5])
        self.assertIn("TakenAlone", linux(plan, alone))

    def test_taken_alone_never_excludes_mem_loads_aux(self):
        names = ["mem-loads-aux", "MEM_TRANS_RETIRED.LOAD_LATENCY_GT_8"]
        self.assertEqual(list(places(self.plan("spr", "{%s,%s}" % tuple(names)))), names)
        packed = self.plan("spr", ",".join(["r1c4", *names]), "--pack")
        self.assertIn("{%s,%s}" % tuple(names), packed["command"])

    def test_taken_alone_excludes_the_listed_event_with_the_code_of_aux(self):
        plan = self.plan("spr", "{MEM_TRANS_RETIRED.LOAD_LATENCY_GT_8,LD_BLOCKS.STORE_FORWARD}")
        self.assertEqual(list(rejected(plan)), ["LD_BLOCKS.STORE_FORWARD"])

    def test_linux_has_a_wider_table_than_the_list(self):
        stalls = "CYCLE_ACTIVITY.STALLS_L2_MISS"
        self.assertIn("gp4, the wrong counter", linux(self.plan("spr", f"{{{FOUR},{stalls}}}"), stalls))

    def test_linux_has_a_narrower_mask_than_the_list(self):
        name = next(name for name, event in intel_list("knl").items()
                    if int(event["MSRValue"], 16) & 0x10)
        self.assertIn("outside its valid mask", linux(self.plan("knl", name), name))


if __name__ == "__main__":
    support.main()
