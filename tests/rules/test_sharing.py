import json

import pytest

from redline.rules.remote import Source, parse_source
from tests.support.repository import Repo

RULE = "---\nmatch: {}($A)\n---\nLog it.\n"
INSTALLED = ".redline/packs/house/rules/no-say.md"


@pytest.fixture
def pack(tmp_path):
    pack = Repo(tmp_path / "house")
    skill = "---\nname: audit\ndescription: Audits\n---\nAudit."
    pack.commit({"rules/no-say.md": RULE.format("say"), "skills/audit/SKILL.md": skill, "setup.py": "x"})
    pack.git("tag", "v1")
    return pack


def installed(repo):
    return sorted(file.relative_to(repo.root).as_posix() for file in repo.root.glob(".redline/**/*.*"))


def locked_commit(repo):
    return json.loads((repo.root / ".redline/packs.lock").read_text())[0]["commit"]


def test_a_pack_is_pinned_updated_and_removed(repo, redline, pack):
    repo.write({"a.py": "say(1)\nshout(2)\n"})
    assert redline("rules", "add", pack.root.as_uri()).status == 0
    assert installed(repo) == [".redline/packs.lock", INSTALLED, ".redline/packs/house/skills/audit/SKILL.md"]

    newer = pack.commit({"rules/no-say.md": RULE.format("shout")})
    assert redline("scan", "--format", "json").found == [("no-say", "a.py", 1)]
    assert redline("rules", "update").status == 0
    assert locked_commit(repo) == newer
    assert redline("scan", "--format", "json").found == [("no-say", "a.py", 2)]

    assert redline("rules", "remove", "house").status == 0
    assert installed(repo) == [".redline/packs.lock"]


@pytest.mark.parametrize("length", [None, 8, 40])
def test_a_tag_or_commit_holds_through_an_update(repo, redline, pack, length):
    first = pack.git("rev-parse", "HEAD")
    pack.commit({"rules/other.md": "More."})
    assert redline("rules", "add", f"{pack.root}@{first[:length] if length else 'v1'}").status == 0
    assert "Kept" in redline("rules", "update", "house").stdout
    assert locked_commit(repo) == first


def test_a_broken_update_and_local_edits_lose_nothing(repo, redline, pack):
    redline("rules", "add", pack.root)
    pack.commit({"rules/no-say.md": "---\nmtach: x\n---\n"})
    assert "rules/no-say.md:2" in redline("rules", "update").stderr
    assert (repo.root / INSTALLED).read_text() == RULE.format("say")

    repo.write({INSTALLED: "Edited."})
    assert "edited" in redline("rules", "remove", "house").stderr
    assert redline("rules", "remove", "house", "--force").status == 0


def test_the_teams_rule_wins_over_the_packs(repo, redline, pack):
    redline("rules", "add", pack.root)
    repo.write({".redline/rules/no-say.md": RULE.format("shout"), "a.py": "say(1)\nshout(2)\n"})
    assert redline("scan", "--format", "json").found == [("no-say", "a.py", 2)]


def test_links_and_executable_bits_are_not_installed(repo, redline, pack):
    pack.write({"skills/audit/run.sh": "true"})
    (pack.root / "skills/audit/run.sh").chmod(0o755)
    (pack.root / "rules/link.md").symlink_to("../setup.py")
    pack.commit()

    assert "rules/link.md" in redline("rules", "add", pack.root).stderr

    assert not (repo.root / ".redline/packs/house/rules/link.md").is_symlink()
    assert not (repo.root / ".redline/packs/house/skills/audit/run.sh").stat().st_mode & 0o111


@pytest.mark.parametrize(
    "arguments",
    [
        ["--", "--upload-pack=touch ran"],
        ["ext::touch ran"],
        ["{pack}@--upload-pack=touch ran"],
        ["{pack}@main:refs/heads/x"],
        ["{pack}@absent"],
        ["{pack}", "--name", "../.."],
        ["file://user:word@{pack}"],
    ],
)
def test_a_bad_source_is_refused_and_runs_nothing(repo, redline, pack, arguments):
    assert redline("rules", "add", *(argument.format(pack=pack.root) for argument in arguments)).status == 2
    assert [file.name for file in repo.root.iterdir()] == [".git"]


@pytest.mark.parametrize(
    ("text", "url", "ref"),
    [
        ("git@example.com:team/rules.git", "git@example.com:team/rules.git", "HEAD"),
        ("git@example.com:team/rules.git@release/1", "git@example.com:team/rules.git", "release/1"),
        ("ssh://git@example.com/rules", "ssh://git@example.com/rules", "HEAD"),
        ("https://example.com/rules@v1.2", "https://example.com/rules", "v1.2"),
    ],
)
def test_the_ref_is_told_from_the_url(text, url, ref):
    assert parse_source(text) == Source(url, ref)


@pytest.mark.parametrize("scheme", ["", "file://"])
def test_a_directory_with_a_generated_name_is_not_taken_for_a_credential(scheme):
    url = f"{scheme}/tmp/tmpcguz6m6g/tmp4k2x9qzv/pack"

    assert Source(url).url == url
