name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    container:
      image: debian:bookworm
      # The tests kill servers, whose children someone must reap.
      options: --init
    steps:
      - name: Install what the next steps need
        run: apt-get update && apt-get install --yes --no-install-recommends bzip2 ca-certificates curl git
      - uses: actions/checkout@v4
        with:
          # The tests of updating build the earlier releases.
          fetch-depth: 0
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - run: .ci/run
      - if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: results
          path: build/results

  image:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - run: docker build --tag pg_recur .
      - name: Run a job in it
        run: |
          docker run --detach --name server --env POSTGRES_HOST_AUTH_METHOD=trust pg_recur
          sql() { docker exec server psql --host=localhost --username=postgres --command="$1"; }
          export -f sql
          timeout 60 bash -c 'until sql "SELECT 1"; do sleep 1; done'
          sql "CREATE EXTENSION pg_recur; CREATE EXTENSION pg_recur_cron; CREATE EXTENSION pg_recur_http"
          sql "SELECT recur.enqueue('CREATE TABLE ran ()')"
          timeout 60 bash -c 'until sql "TABLE ran"; do sleep 1; done'
