# Save as .github/workflows/redline.yml, and point `uses` at the repository that you got Redline from.
# To post on pull requests from forks and from Dependabot, add github-forks.yml too.
name: Redline

on:
  pull_request:
    types: [opened, reopened, synchronize]
  issue_comment:
    types: [created]
  pull_request_review_comment:
    types: [created]

permissions:
  contents: read
  pull-requests: write
  statuses: write

jobs:
  review:
    # A push, or a team member's `/redline` command. On a fork's lines, a reply gets no token that can post.
    if: >-
      github.event_name == 'pull_request' || (
        contains(github.event.comment.body, '/redline ')
        && contains(fromJSON('["OWNER", "MEMBER", "COLLABORATOR"]'), github.event.comment.author_association)
        && (github.event.issue.pull_request || github.event.pull_request.head.repo.full_name == github.repository)
      )
    concurrency:
      group: redline-${{ github.event.pull_request.number || github.event.issue.number }}
      cancel-in-progress: true
    runs-on: ubuntu-latest
    timeout-minutes: 30
    env:
      # A push by a fork or by Dependabot gets no secrets, so it gets only the checks and the job's summary.
      HAS_SECRETS: >-
        ${{ github.event_name != 'pull_request'
        || (github.event.pull_request.head.repo.full_name == github.repository && github.actor != 'dependabot[bot]') }}
    steps:
      - uses: OWNER/redline@v0.1.0
        with:
          fail-on: critical
          post: ${{ env.HAS_SECRETS }}
          no-model: ${{ env.HAS_SECRETS != 'true' }}
          # With these unset, only the checks run.
          model: ${{ env.HAS_SECRETS == 'true' && vars.REDLINE_MODEL || '' }}
          base-url: ${{ vars.REDLINE_BASE_URL }}
          api-key: ${{ secrets.REDLINE_API_KEY }}
