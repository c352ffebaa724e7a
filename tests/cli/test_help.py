"""--help, and the manual page and completion that are made from it."""

import re
import shlex
import sys
from pathlib import Path

import pytest

import jouleflow
from support.commands import JOULEFLOW, ROOT, assert_refused
from support.terminals import Terminal

SHARE = Path(sys.prefix, "share")
# Without the entry point, which would start Python for each of many calls.
PROGRAM = Path(jouleflow.__file__).parent / "_native/bin/jouleflow"


def suggest(workspace, *words):
    return workspace.execute(PROGRAM, "completion", "--suggest", *words).stdout.split()


def helps(workspace):
    return {name: workspace.execute(PROGRAM, name, "-h").stdout for name in suggest(workspace, "")}


def test_each_help_has_examples_whose_options_it_describes(workspace):
    top = workspace.succeed("--help").stdout
    texts = helps(workspace)
    assert list(texts) == re.findall(r"^  (\w+)  ", top, re.MULTILINE)
    for name, text in texts.items():
        assert max(map(len, text.splitlines())) <= 100
        assert f"jouleflow {name}" in text.split("\nExamples:\n")[1]
    for text in (top, *texts.values()):
        for name, rest in re.findall(r"^  jouleflow (\w+)(.*)", text, re.MULTILINE):
            ours = re.split(r" -- |\.py | \| ", rest)[0]
            options = {word for word in shlex.split(ours) if word.startswith("-")}
            assert options <= set(suggest(workspace, name, "-"))


@pytest.mark.parametrize("name", ["report", "compare", "watch", "tune", "map", "import", "sensors"])
def test_every_option_is_offered(workspace, name):
    source = (ROOT / f"src/cli/{name}.c").read_text()
    accepted = set(re.findall(r'\{"([a-z-]+)", (?:\w+_argument|\.\w+ =)', source)) - {"output"}
    assert len(accepted) >= 2
    assert {f"--{option}" for option in accepted} <= set(suggest(workspace, name, "--"))


def test_the_formats_of_help_and_completion_are_those_of_the_registry(workspace):
    registry = (ROOT / "src/report/formats.inc").read_text()
    names = re.findall(r"^JF_FORMAT\((\w+)\)", registry, re.MULTILINE)
    assert suggest(workspace, "report", "--format", "") == names
    assert_refused(workspace.jouleflow("report", "a.jf", "--format=word"), 2, ", ".join(names))
    compared = suggest(workspace, "compare", "--format", "")
    assert {"table", "json", "markdown", "latex"} <= set(compared) < set(names)
    assert_refused(workspace.jouleflow("compare", "--format=html"), 2, ", ".join(compared))


def test_suggestions_follow_the_words_so_far(workspace):
    for words, wanted in (
        (["c"], ["compare", "calibrate", "completion"]),
        (["import", ""], ["csv", "fecom"]),
        (["completion", ""], ["bash", "zsh", "fish"]),
        (["tune", "--device", ""], ["cpu", "cuda"]),
        (["tune", "--pl"], []),
        (["report", "--by", "t"], ["type", "tree"]),
        (["report", "--by", "=", "t"], ["type", "tree"]),
        (["report", "--by=s"], ["--by=site"]),
        (["report", "-o", ""], []),
        (["run", ""], []),
        (["run", "--", "ls", "--"], []),
        (["nothing", "--"], []),
    ):
        assert suggest(workspace, *words) == wanted, words
    assert_refused(workspace.jouleflow("completion", "csh"), 2, "bash, zsh or fish")


def test_the_installed_files_are_what_the_command_writes(workspace):
    for path, arguments in (
        ("man/man1/jouleflow.1", ["manual"]),
        ("bash-completion/completions/jouleflow", ["completion", "bash"]),
        ("zsh/site-functions/_jouleflow", ["completion", "zsh"]),
        ("fish/vendor_completions.d/jouleflow.fish", ["completion", "fish"]),
    ):
        assert (SHARE / path).read_text() == workspace.succeed(*arguments).stdout


def test_bash_completes(workspace):
    script = """
        source <("$0" completion bash)
        COMP_WORDS=("$0" report --format = js) COMP_CWORD=4
        _jouleflow "$0"; echo "${COMPREPLY[@]}"; complete -p jouleflow
    """
    shown = workspace.execute("bash", "-c", script, JOULEFLOW).stdout
    assert shown == "json\ncomplete -o default -F _jouleflow jouleflow\n"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("shell", "setup"),
    [
        ("bash --norc", "source <(jouleflow completion bash)"),
        ("zsh -f", f"fpath+=({SHARE}/zsh/site-functions); autoload compinit; compinit -uD"),
        ("zsh -f", "autoload compinit; compinit -uD; source <(jouleflow completion zsh)"),
    ],
)
def test_the_tab_key_completes_a_value_and_a_file(workspace, shell, setup):
    workspace.write("unusual.jf", "")
    path = f"{Path(JOULEFLOW).parent}:/usr/bin:/bin"
    terminal = Terminal(workspace, shell=shell.split(), HOME=str(workspace.folder), PATH=path)
    terminal.type(f"{setup}; echo RE''ADY\n")
    terminal.wait_for("READY")
    terminal.type("jouleflow rep\t--format=js\tunus\t\nexit\n")
    assert "unusual.jf is empty" in terminal.finish()


@pytest.mark.slow
def test_fish_completes(workspace):
    workspace.write("unusual.jf", "")
    workspace.environment.update(
        HOME=str(workspace.folder), PATH=f"{Path(JOULEFLOW).parent}:/usr/bin:/bin"
    )
    script = """
        jouleflow completion fish | source
        for line in wat 'report --by si' 'report unus'; complete -C "jouleflow $line"; end
    """
    assert workspace.execute("fish", "-c", script).stdout.split() == ["watch", "site", "unusual.jf"]


@pytest.mark.slow
def test_man_shows_every_word_of_every_help(workspace):
    shown = workspace.execute("man", "--warnings=w", "-M", SHARE / "man", "jouleflow")
    assert (shown.returncode, shown.stderr) == (0, "")
    page = "".join(shown.stdout.split())
    for text in helps(workspace).values():
        assert "".join(text.split()[1:]) in page
