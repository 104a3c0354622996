# What BPE Studio needs from Debian or Ubuntu, and how to get it. Other scripts source this.

QT_LIBRARIES=(
    libdbus-1-3 libegl1 libfontconfig1 libgl1 libglib2.0-0 libxkbcommon0
    libxcb-cursor0 libxcb-icccm4 libxcb-image0 libxcb-keysyms1 libxcb-randr0
    libxcb-render-util0 libxcb-shape0 libxcb-xkb1 libxkbcommon-x11-0
    libwayland-cursor0 libwayland-egl1
)
FONTS=(fonts-noto-cjk fonts-noto-color-emoji fonts-noto-core)
SMOKE_TEST_TOOLS=(x11-utils xauth xdotool xvfb)

say() { echo "$*" >&2; }

fail() {
    say "error: $*"
    exit 1
}

# With the names that packages provide, since releases rename them: libglib2.0-0t64, for one.
installed_packages() {
    dpkg-query --show --showformat='${db:Status-Status} ${Package} ${Provides}\n' |
        sed -n 's/^installed //p' | tr ', ' '\n'
}

# Installs those of the named packages that are missing. Does nothing on a system without apt.
install_packages() {
    command -v apt-get >/dev/null || return 0
    local installed name missing=() apt=(env DEBIAN_FRONTEND=noninteractive apt-get -q)
    installed=$(installed_packages)
    for name in "$@"; do
        grep -qxF "$name" <<<"$installed" || missing+=("$name")
    done
    ((${#missing[@]})) || return 0

    if ((EUID != 0)); then
        command -v sudo >/dev/null ||
            fail "there is no sudo; first run this as root: apt-get install ${missing[*]}"
        apt=(sudo "${apt[@]}")
    fi
    say "These system packages are missing, and apt-get will now install them as root:"
    say "    ${missing[*]}"
    # One broken source fails the update, yet the others may hold all that is needed.
    "${apt[@]}" update >&2 </dev/null || true
    "${apt[@]}" -o DPkg::Lock::Timeout=300 install --yes --no-remove --no-install-recommends \
        "${missing[@]}" >&2 </dev/null || fail "could not install ${missing[*]}"
}

find_python() {
    local candidate candidates=(python3 python3.{15..11})
    [[ -z ${PYTHON:-} ]] || candidates=("$PYTHON")
    for candidate in "${candidates[@]}"; do
        if "$candidate" -I -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            echo "$candidate"
            return
        fi
    done
    fail "Python 3.11 or later is needed; if it is installed, set PYTHON to its path"
}

# Debian ships the part of `venv` that provides pip as a package of its own.
NAME_VENV_PACKAGE='
import importlib.util, sys
if not importlib.util.find_spec("ensurepip"):
    print(f"python3.{sys.version_info.minor}-venv")
'

# Makes a new virtual environment in which Qt can run. Further arguments are system packages.
create_environment() {
    local python venv_package
    python=$(find_python)
    venv_package=$("$python" -I -c "$NAME_VENV_PACKAGE")
    install_packages ${venv_package:+"$venv_package"} "${QT_LIBRARIES[@]}" "${@:2}"
    "$python" -I -m venv --clear "$1"
}
