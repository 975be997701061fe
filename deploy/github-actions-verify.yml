# Judges each pull request with `nightdesk verify`. It needs no hub, no agent and no secret.
# Copy it to .github/workflows/proof.yml, and fill in NIGHTDESK_SOURCE.
name: Proof

on: pull_request

permissions:
  contents: read

env:
  # Nightdesk is installed from git: your copy's address, and a tag or commit of it.
  NIGHTDESK_SOURCE: git+https://git.example.org/you/nightdesk.git@COMMIT

jobs:
  verify:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false

      - name: Install Nightdesk and a browser
        run: |
          python3 -m venv "$RUNNER_TEMP/nightdesk"
          "$RUNNER_TEMP/nightdesk/bin/pip" install --quiet "$NIGHTDESK_SOURCE"
          "$RUNNER_TEMP/nightdesk/bin/playwright" install --with-deps chromium

      # Install your app's own tools here. Its packages are installed by `setup` in proof.toml.

      - name: Judge the change by the checks of its base
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
        run: |
          git show "$BASE:proof.toml" > "$RUNNER_TEMP/proof.toml"
          "$RUNNER_TEMP/nightdesk/bin/nightdesk" verify \
            --checks "$RUNNER_TEMP/proof.toml" --base "$BASE" --out "$RUNNER_TEMP/evidence"

      - name: Keep the report and its pictures
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: proof
          path: ${{ runner.temp }}/evidence
