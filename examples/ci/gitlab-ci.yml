# Add this job to .gitlab-ci.yml, and set these CI/CD variables:
#   REDLINE_FORGE_TOKEN  a project access token with the scope `api` (masked)
#   REDLINE_SOURCE       where pip finds Redline, such as git+https://HOST/OWNER/redline.git@v0.1.0
#   REDLINE_MODEL, REDLINE_BASE_URL, REDLINE_API_KEY  for a model; without them only the checks run
# GitLab refuses the commit status `redline` in a pipeline that has a job of that name.
redline-review:
  image: python:3.12
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  interruptible: true
  variables:
    # Redline fetches the merge request itself.
    GIT_STRATEGY: none
    REDLINE_FORGE: gitlab
    REDLINE_FORGE_URL: $CI_SERVER_URL
    REDLINE_HOME: /tmp/redline
  before_script:
    - pip install --quiet "$REDLINE_SOURCE"
  script:
    - mkdir -p "$REDLINE_HOME/cache" .redline-answers
    - find .redline-answers -name 'answers-*' -exec cp {} "$REDLINE_HOME/cache/" \;
    - >-
      redline review --pr "$CI_MERGE_REQUEST_PROJECT_URL/-/merge_requests/$CI_MERGE_REQUEST_IID" --post
      --format gitlab --output gl-code-quality-report.json
  after_script:
    - find "$REDLINE_HOME/cache" -maxdepth 1 -name 'answers-*' -exec cp {} .redline-answers/ \;
  # With the model's earlier answers, a new push asks only about what changed.
  cache:
    key: redline-$CI_MERGE_REQUEST_IID
    paths: [.redline-answers]
    when: always
  artifacts:
    when: always
    reports:
      codequality: gl-code-quality-report.json
