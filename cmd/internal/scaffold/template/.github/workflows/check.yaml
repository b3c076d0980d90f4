name: check
on:
  push:
  pull_request:
  # An Exception that expires makes deploy/ stale without any commit.
  schedule: [{cron: "0 1 * * *"}]
permissions:
  contents: read
jobs:
  check:
    runs-on: ubuntu-latest
    steps:
    - uses: actions/checkout@v4
    - name: Install admitc
      working-directory: ${{ runner.temp }}
      env:
        ADMITC_URL: ${{ vars.ADMITC_URL }}
        ADMITC_SHA256: ${{ vars.ADMITC_SHA256 }}
      run: |
        curl --fail --silent --show-error --location --output admitc "${ADMITC_URL:?set this repository variable}"
        echo "${ADMITC_SHA256:?set this repository variable}  admitc" | sha256sum --check
        chmod +x admitc
    - run: make check ADMITC="$RUNNER_TEMP/admitc"
