# Sourced by the scripts beside it. `setup` makes .venv with the locked versions; `setup dev` adds the test tools.
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

setup() {
    local python=${PYTHON:-python3} stamp="$root/.venv/installed-${1:-base}" wanted
    wanted=$(cat "$root/pyproject.toml" "$root/constraints.txt" | cksum)
    if [[ "$(cat "$stamp" 2>/dev/null)" != "$wanted" ]]; then
        if ! "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
            echo "spinestream needs Python 3.11 or later; set PYTHON to one" >&2
            exit 2
        fi
        echo "Installing into $root/.venv; this happens once" >&2
        [[ -x "$root/.venv/bin/pip" ]] || "$python" -m venv "$root/.venv"
        "$root/.venv/bin/pip" install --quiet --disable-pip-version-check \
            --constraint "$root/constraints.txt" --editable "$root${1:+[$1]}" >&2
        echo "Compiling the loops" >&2
        "$root/.venv/bin/spinestream" compile
        echo "$wanted" >"$stamp"
    fi
    export PATH="$root/.venv/bin:$PATH"
}
