#!/usr/bin/env bash
# Gradescope runs this once, as root. The libraries go where students' code can read them.
set -euo pipefail
source=$(cd "$(dirname "$0")" && pwd)
public=${WORKBOOK_PUBLIC:-/opt/workbook}
umask 022
mkdir -p "$public"
python3 -m pip --version > /dev/null || { apt-get update && apt-get install -y python3-pip; }
python3 -m pip install --quiet --target "$public/uv" uv
export UV_PYTHON_INSTALL_DIR="$public/python" UV_LINK_MODE=copy
if [[ -n ${WORKBOOK_PYTHON:-} ]]; then
    "$public/uv/bin/uv" venv --python "$WORKBOOK_PYTHON" "$public/env"
else
    # An installed Python may be under /root, which `nobody` cannot read, so uv downloads one.
    "$public/uv/bin/uv" venv --managed-python --python 3.15 "$public/env"
fi
"$public/uv/bin/uv" pip install --python "$public/env" --compile-bytecode \
    --constraint "$source/pins.txt" --requirement "$source/libraries.txt"
cp -r "$source/course" "$public/"
# Students' code cannot write bytecode, so each submission would compile these again.
"$public/env/bin/python" -m compileall -q "$public/course"
chmod -R a+rX,go-w "$public"
