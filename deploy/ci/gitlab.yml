# Add to .gitlab-ci.yml, and copy gate.py to ci/. The runner needs fleetprof and the devices.
# Set FLEETPROF_SERVER, FLEETPROF_TOKEN, FLEETPROF_READ_TOKEN and GITLAB_TOKEN (with the scope
# `api`) as CI/CD variables.
fleetprof:
  tags: [farm]
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  variables:
    GIT_DEPTH: "0"
    FLEETPROF_TLS: "1"
  script:
    - make runner
    - >
      ci/gate.py -- sh -c 'fleetprof-agent run --model mv2 --build "$BUILD" --branch "$BRANCH"
      --devices adb --send runner:/data/local/tmp/runner --repeat 10 -- /data/local/tmp/runner'
