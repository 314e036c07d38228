# Save as .github/workflows/redline-forks.yml on the default branch, next to redline.yml.
name: Redline for forks

# This runs the default branch's copy of this file, with its secrets and a token that can post. That is safe
# only while no step checks out the pull request, runs its code, or downloads the first run's artifacts.
on:
  workflow_run:
    workflows: [Redline]
    types: [completed]

permissions:
  contents: read
  pull-requests: write
  statuses: write

jobs:
  review:
    # A run that still waits for a maintainer's approval has neither of these conclusions.
    if: >-
      github.event.workflow_run.event == 'pull_request'
      && contains(fromJSON('["success", "failure"]'), github.event.workflow_run.conclusion)
      && (
        github.event.workflow_run.head_repository.full_name != github.repository
        || github.event.workflow_run.actor.login == 'dependabot[bot]'
      )
    concurrency:
      group: redline-${{ github.event.workflow_run.head_repository.id }}-${{ github.event.workflow_run.head_branch }}
      cancel-in-progress: true
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      # The event names no pull request of a fork. The fork chooses its branch's name, so that stays out of the script.
      - id: find
        env:
          GH_TOKEN: ${{ github.token }}
          OWNER: ${{ github.event.workflow_run.head_repository.owner.login }}
          BRANCH: ${{ github.event.workflow_run.head_branch }}
          COMMIT: ${{ github.event.workflow_run.head_sha }}
        run: |
          url=$(gh api --method GET "$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/pulls" --raw-field "head=$OWNER:$BRANCH" \
            --jq 'map(select(.head.sha == env.COMMIT))[0].html_url // ""')
          echo "url=$url" >> "$GITHUB_OUTPUT"
      - if: steps.find.outputs.url != ''
        uses: OWNER/redline@v0.1.0
        with:
          pull-request: ${{ steps.find.outputs.url }}
          fail-on: critical
          model: ${{ vars.REDLINE_MODEL }}
          base-url: ${{ vars.REDLINE_BASE_URL }}
          api-key: ${{ secrets.REDLINE_API_KEY }}
