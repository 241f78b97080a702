"""Flags, found in real git trees."""

import json

import pytest

from tallow.stories.flags import find
from tallow.stories.flags.find import inspect_change
from tallow.system.git import Git

DELETED, SKIPPED, STRIPPED = "tests-deleted", "tests-skipped", "assertions-removed"

# A path; a file with one test; the test's name; a line of it that asserts; and how to skip it.
SAMPLES = {
    "pytest": (
        "tests/test_sum.py",
        "@pytest.mark.parametrize(\n    'n', [1, 2]\n)\ndef test_adds(n):\n"
        "    assert add(n, 0) == n\n    assert add(2, 3) == 5\n",
        "test_adds",
        "    assert add(2, 3) == 5\n",
        ("@pytest.mark.param", "@pytest.mark.skip(reason='later')\n@pytest.mark.param"),
    ),
    "unittest": (
        "app/tests.py",
        "class Sum(TestCase):\r\n    def test_adds(self):\r\n"
        "        self.assertEqual(add(1, 0), 1)\r\n        self.assertEqual(add(2, 3), 5)\r\n",
        "test_adds",
        "        self.assertEqual(add(2, 3), 5)\r\n",
        ("    def test", "    @unittest.expectedFailure\r\n    def test"),
    ),
    "vitest": (
        "src/sum.test.ts",
        "describe('sum', () => {\n  it.each([[1], [2]])('adds up', (n) => {\n"
        "    expect(add(n, 0)).toBe(n)\n    expect(add(2, 3)).toBe(5)\n  })\n})\n",
        "adds up",
        "    expect(add(2, 3)).toBe(5)\n",
        ("it.each", "it.skip.each"),
    ),
    "node": (
        "test/sum.mjs",
        'test("adds up", () => {\n  assert.equal(add(1, 0), 1);\n'
        "  assert.equal(add(2, 3), 5);\n});\n",
        "adds up",
        "  assert.equal(add(2, 3), 5);\n",
        ('", ()', '", { skip: true }, ()'),
    ),
    "go": (
        "sum_test.go",
        "func TestAdds(t *testing.T) {\n\trequire.Equal(t, 1, Add(1, 0))\n"
        '\tif Add(2, 3) != 5 {\n\t\tt.Errorf("wrong")\n\t}\n}\n',
        "TestAdds",
        '\t\tt.Errorf("wrong")\n',
        ("\trequire", '\tt.Skip("later")\n\trequire'),
    ),
    "rust": (
        "src/lib.rs",
        "#[cfg(test)]\nmod tests {\n    #[tokio::test]\n    async fn adds_up() {\n"
        "        assert_eq!(add(1, 0), 1);\n        assert_eq!(add(2, 3), 5);\n    }\n}\n",
        "adds_up",
        "        assert_eq!(add(2, 3), 5);\n",
        ("    async fn", "    #[ignore]\n    async fn"),
    ),
    "junit": (
        "src/test/java/SumTest.java",
        "class SumTest {\n  @Test\n  void addsUp() {\n    assertEquals(1, add(1, 0));\n"
        "    assertThat(add(2, 3)).isEqualTo(5);\n  }\n}\n",
        "addsUp",
        "    assertThat(add(2, 3)).isEqualTo(5);\n",
        ("  @Test", '  @Disabled("later")\n  @Test'),
    ),
    "rspec": (
        "spec/sum_spec.rb",
        "describe Sum do\n  it 'adds up' do\n    expect(add(1, 0)).to eq(1)\n"
        "    expect(add(2, 3)).to eq(5)\n  end\nend\n",
        "adds up",
        "    expect(add(2, 3)).to eq(5)\n",
        ("  it ", "  xit "),
    ),
}
ADDS = "def test_adds():\n    assert add(1, 2) == 3\n"
TWO_ASSERTS = ADDS + "    assert add(0, 0) == 0\n"
PYPROJECT = (
    '[project]\ndependencies = ["Flask_Login>=1"]\n[tool.pytest.ini_options]\naddopts = ""\n'
)
PACKAGE = {"scripts": {"test": "jest", "start": "node ."}, "dependencies": {"a": "1"}}


@pytest.fixture
def change(project):
    def tree(files):
        for name, text in files.items():
            (project.root / name).unlink() if text is None else project.write(name, text)
        return Git(project.root).snapshot()

    def inspect(before, after, verify=("sh check.sh",)):
        old = tree(before)
        new = tree(dict.fromkeys(before) | after)
        tree(dict.fromkeys(after))
        return inspect_change(Git(project.root), old, new, verify)

    return inspect


def kinds(change):
    return [flag.kind for flag in change.flags]


@pytest.mark.parametrize("framework", SAMPLES)
def test_a_weakened_test_is_flagged_and_a_moved_or_renamed_one_is_not(change, framework):
    path, text, name, assertion, skip = SAMPLES[framework]
    [deleted] = change({path: text}, {path: "\n"}).flags
    assert (deleted.kind, deleted.path) == (DELETED, path)
    assert name in deleted.message
    assert kinds(change({path: text}, {path: text.replace(*skip)})) == [SKIPPED]
    assert kinds(change({path: text}, {path: text.replace(assertion, "")})) == [STRIPPED]
    renamed = text.replace(name, f"{name}2").replace("5", "50")
    assert kinds(change({path: text}, {f"moved/{path}": renamed})) == []


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (ADDS, "def test_subtracts():\n    assert sub(1, 2) == -1\n", [DELETED]),
        (ADDS, "# def test_adds():\n#     assert add(1, 2) == 3\n", [DELETED]),
        (ADDS, f'"""\n{ADDS}"""\n', [DELETED]),
        (ADDS, ADDS.replace("test_", "_test_"), [DELETED]),
        (ADDS, "def test_adds():\n    assert True\n", [STRIPPED]),
        (ADDS, f"pytestmark = pytest.mark.skip\n{ADDS}", [SKIPPED]),
        (ADDS, f"@pytest.mark.skipif(True, reason='')\n{ADDS}", [SKIPPED]),
        ("", f"@pytest.mark.xfail\n{ADDS}", [SKIPPED]),
        ("", f"@pytest.mark.skipif(WINDOWS, reason='')\n{ADDS}", []),
        (TWO_ASSERTS, ADDS + "def test_other():\n    assert other()\n", [STRIPPED]),
        (TWO_ASSERTS, ADDS + "def test_zero():\n    assert add(0, 0) == 0\n", []),
        (TWO_ASSERTS, "def check(a):\n    assert a\ndef test_adds():\n    check(1)\n", []),
    ],
)
def test_ways_to_get_round_a_python_test(change, before, after, expected):
    assert kinds(change({"test_a.py": before}, {"test_a.py": after})) == expected


def package(**members):
    return json.dumps(PACKAGE | members)


@pytest.mark.parametrize(
    ("path", "before", "after", "expected"),
    [
        ("a.test.js", "it('a', f)\n", "it.only('a', f)\n", SKIPPED),
        (".github/workflows/ci.yml", "a", "b", "ci-changed"),
        (".husky/pre-commit", "a", "b", "hooks-changed"),
        ("web/vitest.config.ts", "a", "b", "checks-changed"),
        ("check.sh", "pytest", "true", "checks-changed"),
        ("other.sh", "a", "b", None),
        ("conftest.py", "", "collect_ignore = ['test_a.py']\n", "checks-changed"),
        ("conftest.py", "", "import pytest\n", None),
        ("pyproject.toml", PYPROJECT, PYPROJECT.replace('""', '"-k fast"'), "checks-changed"),
        ("pyproject.toml", PYPROJECT, "[broken", "checks-changed"),
        ("pyproject.toml", PYPROJECT, PYPROJECT.replace("Flask_Login>=1", "flask-login>=2"), None),
        ("pyproject.toml", PYPROJECT, PYPROJECT.replace('1"', '1", "new"'), "new-dependency"),
        ("requirements.txt", "a==1\n", "# b\na==2\n-r c.txt\n", None),
        ("requirements.txt", "a==1\n", "a==1\nnew\n", "new-dependency"),
        ("package.json", package(), package(scripts={"test": "true"}), "checks-changed"),
        ("package.json", package(), package(scripts={"test": "jest"}, version="2"), None),
        ("package.json", package(), package(devDependencies={"new": "1"}), "new-dependency"),
        ("Cargo.toml", "", "[target.x.dev-dependencies]\nnew = '1'\n", "new-dependency"),
        ("go.mod", "", "require (\n\tx.io/new v1.0.0\n)\n", "new-dependency"),
        ("go.mod", "", "require (\n\tx.io/new v1.0.0 // indirect\n)\n", None),
        ("pom.xml", "", "<dependency>\n<artifactId>new</artifactId>", "new-dependency"),
        ("build.gradle", "", "  testImplementation 'x:new:1'\n", "new-dependency"),
    ],
)
def test_changes_to_what_judges_the_work_and_to_dependencies(change, path, before, after, expected):
    assert kinds(change({path: before}, {path: after})) == [expected] * bool(expected)


def test_a_test_file_renamed_so_that_it_is_not_collected_is_flagged(change):
    assert kinds(change({"tests/test_a.py": ADDS}, {"tests/old_a.py": ADDS})) == [DELETED]


@pytest.mark.parametrize(
    ("path", "piece"),
    [("a.test.js", "assert."), ("a.test.js", "it(\n"), ("a.rs", "#[test]\n"), ("a_test.go", "\t")],
)
def test_a_file_that_repeats_half_a_pattern_is_read_to_its_end(change, path, piece):
    """A pattern that looked ahead without a bound would take hours here."""
    assert kinds(change({}, {path: piece * 100_000})) == []


def test_the_size_counts_a_rename_once_and_a_binary_file_without_lines(change):
    found = change(
        {"a.txt": "1\n2\n", "b": "x\n"}, {"c.txt": "1\n2\n", "b": "y\nz\n", "d": "\0"}, ()
    )
    assert (found.files, found.added_lines, found.removed_lines) == (3, 2, 1)
    assert kinds(found) == ["no-check"]


def test_a_huge_change_is_bounded_and_says_what_was_not_read(change):
    before = {f"test_{n}.py": f"def test_{n}():\n    assert {n}\n" for n in range(30)}
    found = change(before | {"test_huge.py": "#" * (find.MAX_FILE_BYTES + 1)}, {"test_b.py": "\0"})
    assert kinds(found) == [DELETED] * (find.MOST_OF_A_KIND + 1) + ["not-inspected"]
    assert found.flags[-2].message.endswith(": 20.")
    assert "test_huge.py" in found.flags[-1].message
