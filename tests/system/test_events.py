"""Event names from Intel's lists and from libpfm4, as the commands see them."""

import codecs
import json
import os

from support import SKIDLESS, TestCase, main, program

EVENT = {"EventName": "MY.CALLS", "EventCode": "0xC4", "UMask": "0x02", "Counter": "0,1, 2",
         "MSRIndex": "0x00", "MSRValue": "0", "BriefDescription": "Two\r\nlines \x1b[2J"}
MAP = ("Family-model,Version,Filename,EventType,Core Type,Native Model ID,Core Role Name\n"
       "GenuineIntel-6-55-[56789ABCDEF],V1,/other.json,core,,,\n"
       "GenuineIntel-6-55-[01234],V1,/X/events/mine.json,core,,,\n"
       "GenuineIntel-6-8F,V1,/X/events/mine.json,core,,,\n"
       "GenuineIntel-6-BD,V1,/other.json,hybridcore,0x20,0x000003,Atom\n"
       "GenuineIntel-6-BD,V1,/X/events/mine.json,hybridcore,0x40,0x000003,Core\n")


def list_of(*events):
    return json.dumps({"Header": {}, "Events": events}, indent=2)


class Lists(TestCase):
    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())

    def listed(self, place, *options):
        text = self.succeed(SKIDLESS, "list", "--json", "--event-lists", place, *options).stdout
        return {event["name"]: event["config"] for event in json.loads(text)["events"]
                if event["source"] == "list"}

    def test_the_map_chooses_by_stepping_and_core_type(self):
        self.write("mapfile.csv", MAP)
        self.write("X/events/mine.json", list_of(EVENT))
        self.write("other.json", list_of(EVENT | {"EventName": "OTHER"}))
        for model, name in (("spr", "my.calls"), ("skx", "my.calls"), ("lnl", "my.calls"),
                            ("lnl-e", "other")):
            self.assertEqual(self.listed(".", "--model", model), {name: "0x2c4"}, model)

    def test_a_map_without_the_cpu_gives_a_warning(self):
        self.write("mapfile.csv", MAP)
        result = self.succeed(SKIDLESS, "list", "--event-lists", ".", "--model", "snb")
        self.assertIn("no event list for Sandy Bridge", result.stderr)

    def test_a_folder_with_just_the_file_will_do_and_so_will_the_file(self):
        self.write("SPR/events/sapphirerapids_core.json", list_of(EVENT))
        for place in ("SPR", "SPR/events/", "SPR/events/sapphirerapids_core.json"):
            self.assertEqual(self.listed(place), {"my.calls": "0x2c4"}, place)

    def test_files_saved_on_windows_read_the_same(self):
        for name, text in (("mapfile.csv", MAP + "\n"), ("X/events/mine.json", list_of(EVENT))):
            self.write(name, codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode())
        self.assertEqual(self.listed("."), {"my.calls": "0x2c4"})

    def test_a_listed_name_counts_and_wins_over_the_built_in_one(self):
        self.write("list.json", list_of(EVENT, EVENT | {"EventName": "INST_RETIRED.ANY_P"}))
        counts = self.stat("-e", "calls,My:Calls:u,inst_retired.any_p", program("cli/calls"),
                           env=os.environ | {"SKIDLESS_EVENT_LISTS": "list.json"})
        self.assertEqual(list(counts.values()), [counts["calls"]] * 3)

    def test_a_description_stays_on_its_line_and_stays_text(self):
        self.write("list.json", list_of(EVENT))
        text = self.succeed(SKIDLESS, "list", "--event-lists", "list.json", "my.calls").stdout
        self.assertRegex(text, r"^my.calls +exact +Two lines \\x1b\[2J\n$")

    def test_a_damaged_list_names_the_file_and_the_event(self):
        whole = list_of(EVENT)
        cases = [(list_of(EVENT | {key: value}), f"MY.CALLS, {key}") for key, value in (
            ("EventCode", "0x1C4"), ("UMask", "zz"), ("UMask", 2), ("Counter", ""),
            ("Counter", "Fixed counter 32"), ("MSRValue", "0x1" + "0" * 16), ("Invert", "0,1"))]
        cases += [(whole.replace("Counter", "Counted"), "MY.CALLS, Counter is missing"),
                  (list_of(EVENT, 7), "number 2, EventName"),
                  (list_of(EVENT | {"EventName": "A,B"}), "number 1, EventName"),
                  (whole[:whole.index("UMask")], "event MY.CALLS"),
                  (whole.encode("utf-16"), "UTF-8"), ("", "line 1"), ("{}", '"Events"'),
                  ("[" * 100000, "depth")]
        for text, message in cases:
            with self.subTest(message):
                self.write("list.json", text)
                result = self.skidless("list", "--event-lists", "list.json")
                self.assertEqual((result.returncode, result.stdout), (1, ""))
                self.assertIn("list.json", result.stderr)
                self.assertIn(message, result.stderr)

    def test_a_pipe_is_refused_and_not_waited_for(self):
        os.mkfifo(self.folder / "pipe")
        self.assertIn("not a file", self.skidless("list", "--event-lists", "pipe").stderr)


class Libpfm(TestCase):
    def test_its_names_count_and_the_environment_stays_the_users(self):
        for mine in ({"A": "1"}, {"LIBPFM_FORCE_PMU": "knl", "LIBPFM_VERBOSE": "1"}):
            result = self.succeed(SKIDLESS, "stat", "-x,", "-e", "instructions_retired:u",
                                  "/usr/bin/env", env=mine)
            self.assertEqual(dict(line.split("=") for line in result.stdout.split()), mine)
            self.assertRegex(result.stderr, r"^\d+,,instructions_retired:u,.*exact\n$")


if __name__ == "__main__":
    main()
