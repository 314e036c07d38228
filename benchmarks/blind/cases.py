"""A checkout for each pull request, in which no later commit can be found."""

import json
import subprocess
from pathlib import Path

from benchmarks.running import git


def prepare(work: Path, dataset: str, clones: str) -> None:
    labels = {}
    for pull_request in json.loads(Path(dataset, "positive_samples.json").read_text()):
        _, repository, _, number = pull_request["githubPrUrl"].rstrip("/").split("/")[-4:]
        clone, head = Path(clones, repository).resolve(), pull_request["target_commit"]
        try:
            base = git(clone, "merge-base", pull_request["source_commit"], head).strip()
        except subprocess.CalledProcessError:
            continue
        case = f"{repository}-{number}"
        checkout = work / "checkouts" / case
        checkout.mkdir(parents=True)
        git(checkout, "init")
        (checkout / ".git/objects/info/alternates").write_text(f"{clone}/.git/objects\n")
        git(checkout, "branch", "base", base)
        # A clone may lack large binary files, which no review needs.
        subprocess.run(["git", "-C", checkout, "checkout", "-qB", "change", head], check=False)
        fields = ("path", "from_line", "to_line", "note")
        labels[case] = [{name: comment[name] for name in fields} for comment in pull_request["comments"]]
    (work / "labels.json").write_text(json.dumps(labels, indent=1, ensure_ascii=False))
    print(*labels, sep="\n")


def labels_of(work: Path) -> dict[str, list[dict]]:
    return json.loads((work / "labels.json").read_text())


def diff_length(work: Path, case: str) -> int:
    return len(git(work / "checkouts" / case, "diff", "base", "change"))
