# Copy this to .github/workflows/energy.yml, and put your own short job in place of benchmark.py.
# The step fails on a regression (exit 1), and on a result that is inconclusive (exit 2).
name: energy

on: pull_request

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          path: new
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.base.sha }}
          path: base
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"

      - name: Install Jouleflow and the job's packages
        env:
          # Set this variable of the repository to the git URL of Jouleflow.
          JOULEFLOW_REPOSITORY: ${{ vars.JOULEFLOW_REPOSITORY }}
        run: |
          git clone --depth 1 "$JOULEFLOW_REPOSITORY" jouleflow-source
          make -C jouleflow-source deps
          pip install ./jouleflow-source -r new/requirements.txt

      - name: Compare the pull request with its base
        shell: bash
        run: |
          jouleflow compare --fail-above 5% --keep recordings --format markdown \
            --run 'cd base && python benchmark.py' 'cd new && python benchmark.py' \
            | tee -a "$GITHUB_STEP_SUMMARY"

      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: energy-recordings
          path: recordings
