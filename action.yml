name: Redline
description: Review a pull request against your team's rules, and comment on it
branding:
  icon: edit-3
  color: red

inputs:
  token:
    description: A token that may read the code, and write pull requests and statuses
    default: ${{ github.token }}
  pull-request:
    description: The pull request's URL
    default: ${{ github.event.pull_request.html_url || github.event.issue.pull_request.html_url }}
  post:
    description: Publish comments and a status; otherwise only write the job's summary
    default: "true"
  fail-on:
    description: The lowest severity that fails the job (critical, warning, info or never)
    default: critical
  model:
    description: A model such as openai:NAME; without one, only the checks run
  no-model:
    description: Run only the checks, even where the repository's rules or settings ask for a model
    default: "false"
  base-url:
    description: The model's endpoint
  api-key:
    description: The model's key
  context-window:
    description: The model's window, in tokens
  import:
    description: SARIF files of other tools, one on each line

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v5
      with:
        python-version: "3.12"
        update-environment: false

    - name: Install Redline
      shell: bash
      # Away from the workspace, where a checkout could hold a module that Python would import.
      working-directory: ${{ runner.temp }}
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -m venv redline-program
        scripts=redline-program/Scripts # on Windows
        if [ ! -d "$scripts" ]; then scripts=redline-program/bin; fi
        "$scripts/python" -m pip install --quiet --disable-pip-version-check "$GITHUB_ACTION_PATH"

    - name: Recall the model's answers
      if: inputs.model != ''
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/redline/cache/answers-*
        key: redline-${{ github.event.pull_request.number || github.event.issue.number }}-${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: redline-${{ github.event.pull_request.number || github.event.issue.number }}-

    - name: Review
      shell: bash
      env:
        REDLINE_FORGE: github
        REDLINE_FORGE_URL: ${{ github.server_url }}
        REDLINE_FORGE_TOKEN: ${{ inputs.token }}
        REDLINE_MODEL: ${{ inputs.model }}
        REDLINE_BASE_URL: ${{ inputs.base-url }}
        REDLINE_API_KEY: ${{ inputs.api-key }}
        REDLINE_CONTEXT_WINDOW: ${{ inputs.context-window }}
        PULL_REQUEST: ${{ inputs.pull-request }}
        POST: ${{ inputs.post }}
        NO_MODEL: ${{ inputs.no-model }}
        FAIL_ON: ${{ inputs.fail-on }}
        IMPORT: ${{ inputs.import }}
      run: |
        export REDLINE_HOME="$RUNNER_TEMP/redline"
        arguments=(--pr "$PULL_REQUEST" --fail-on "$FAIL_ON" --format markdown --output "$GITHUB_STEP_SUMMARY")
        if [ "$POST" = true ]; then arguments+=(--post); fi
        if [ "$NO_MODEL" = true ]; then arguments+=(--no-model); fi
        while IFS= read -r file; do
          if [ -n "$file" ]; then arguments+=(--import "$file"); fi
        done <<< "$IMPORT"
        scripts=$RUNNER_TEMP/redline-program/Scripts # on Windows
        if [ ! -d "$scripts" ]; then scripts=$RUNNER_TEMP/redline-program/bin; fi
        "$scripts/redline" review "${arguments[@]}"

    - name: Keep the model's answers
      if: always() && inputs.model != ''
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/redline/cache/answers-*
        key: redline-${{ github.event.pull_request.number || github.event.issue.number }}-${{ github.run_id }}-${{ github.run_attempt }}
