"""The man pages say all that --help and docs/ say, in a form that man and apropos take,
and the links of the docs lead somewhere."""

import os
import re

from support import BUILD, CHECKOUT, SKIDLESS, TestCase, main, require_tool

MAN = BUILD / "man"
ENVIRONMENT = os.environ | {"MANPATH": str(MAN), "MANWIDTH": "80", "LC_ALL": "C.UTF-8"}


def words(text):
    return set(re.findall(r"[\w-]+", text))


def anchors(path):
    """Those that GitHub gives the headings."""
    headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


class Docs(TestCase):
    def test_links_lead_to_files_and_headings(self):
        for doc in [*CHECKOUT.glob("*.md"), *CHECKOUT.glob("docs/*.md")]:
            for name, anchor in re.findall(r"\]\(([^():#]*)(?:#([^()]*))?\)", doc.read_text()):
                with self.subTest(doc=doc.name, name=name, anchor=anchor):
                    target = doc.parent / name if name else doc
                    self.assertTrue(target.exists())
                    if anchor:
                        self.assertIn(anchor, anchors(target))

    def test_the_readme_leads_to_every_page(self):
        linked = re.findall(r"\]\(docs/([\w-]+\.md)\)", (CHECKOUT / "README.md").read_text())
        self.assertEqual(set(linked), {doc.name for doc in CHECKOUT.glob("docs/*.md")})


class Manual(TestCase):
    def man(self, *arguments):
        result = self.succeed(require_tool("man"), "--warnings", *arguments, env=ENVIRONMENT)
        self.assertEqual(result.stderr, "")
        return result.stdout

    def test_each_command_has_a_page_with_all_of_its_help(self):
        overview = self.succeed(SKIDLESS, "--help").stdout
        commands = re.findall(r"^  (\w+(?: \w+)?)  ", overview.partition("Examples:")[0],
                              re.MULTILINE)
        self.assertLessEqual({"stat", "mem record"}, set(commands))
        front = self.man("skidless")
        for command in commands:
            with self.subTest(command):
                name = "skidless-" + command.replace(" ", "-")
                text = self.succeed(SKIDLESS, *command.split(), "--help").stdout
                self.assertEqual(words(text) - words(self.man(name)), {"Usage", "Examples"})
                self.assertIn(f"{name}(1)", front)
                self.assertEqual([line for line in text.splitlines() if len(line) > 80], [])

    def test_each_doc_has_a_page_with_all_of_its_code(self):
        for doc in (CHECKOUT / "docs").glob("*.md"):
            with self.subTest(doc.name):
                page = self.man("libskidless.3" if doc.stem == "library"
                                else f"skidless-{doc.stem}.7")
                code = re.findall(r"^```\w*$(.*?)^```|`(.+?)`|^    (.*?)$", doc.read_text(),
                                  re.MULTILINE | re.DOTALL)
                wanted = words(" ".join(map("".join, code)))
                self.assertEqual({word for word in wanted if word not in page}, set())
                self.assertNotRegex(page, r"\]\(\S+\.md|\|---|\*\*(lib)?skidless")

    def test_apropos_can_index_each_page(self):
        pages = list(MAN.glob("*/*"))
        self.assertIn(MAN / "man1/skidless.1", pages)
        for page in pages:
            line = self.succeed(require_tool("lexgrog"), page).stdout
            self.assertRegex(line, rf': "{page.stem} - \w[^\n]*"\n\Z')

    def test_references_lead_to_pages(self):
        for page in MAN.glob("*/*"):
            for name, section in re.findall(r"([\w-]*skidless[\w-]*)\((\d)\)", self.man(page)):
                self.assertTrue((MAN / f"man{section}/{name}.{section}").exists(),
                                f"{page.name} refers to {name}({section})")


if __name__ == "__main__":
    main()
