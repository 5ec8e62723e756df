# Fails a pull request that makes a benchmark run over 1% more instructions than its base does.
# Copy it to .github/workflows/, and put your own build and benchmark in the step "Count".
name: Instruction gate

on: pull_request

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-latest
    container: debian:12
    steps:
      - name: Install the tools
        run: apt-get update && apt-get install -y git ca-certificates build-essential

      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.base.sha }}
          path: base

      - uses: actions/checkout@v4
        with:
          path: head

      # Set the repository variable SKIDLESS_URL to where you clone skidless from.
      - name: Install skidless
        env:
          SKIDLESS_URL: ${{ vars.SKIDLESS_URL }}
        run: |
          git clone --depth 1 "$SKIDLESS_URL" skidless
          skidless/dev install /usr/local

      # The two folders have names of one length, so that paths cost the same in both.
      - name: Count
        run: |
          for side in base head; do
            make -C "$side" benchmark
            skidless stat -e instructions --json -o "$side.json" -- "$side/benchmark"
          done

      - name: Compare
        run: skidless diff base.json head.json --fail-above 1%
