#!/usr/bin/env bash
# Builds the wheel, installs it in a clean environment outside the checkout, and runs the manual's
# Python examples and the package's tests there. UNIQPOS_PROFILE=dev is quicker to build.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

python3 -m venv env
env/bin/pip wheel --quiet --wheel-dir wheels "$checkout"
env/bin/pip install --quiet wheels/uniqpos-*.whl
env/bin/python -c 'import uniqpos; assert uniqpos.perft("startpos", 2) == 400'
env/bin/uniqpos perft --depth 3 --quiet | grep -q 8902

env/bin/pip install --quiet 'chess>=1.11,<2' duckdb numpy polars pyarrow
# shellcheck disable=SC2016 # The backticks are Markdown's.
sed -n '/^```python$/,/^```$/{/^```/!p}' "$checkout/docs/python.md" > manual.py
env/bin/python manual.py
PATH=$work/env/bin:$PATH python "$checkout/crates/python/tests/package_test.py"
