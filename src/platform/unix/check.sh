# Runs a check. Its arguments: a banner, the user's shell, a line for that shell to run first, the check,
# and any variables as NAME=VALUE.

# Prints the PATH that the login shell $1 has after running the line $2.
# Only the PATH is taken from the start-up files: their other variables have not been filtered by Codex's
# shell_environment_policy.
# The shell is not waited for, since something that it starts may hold the pipe for ever.
login_path() {
    { "$1" -lc "$2"'; printf "\nroute-codex-path=%s\n" "$PATH"' </dev/null 2>/dev/null & } |
        while IFS= read -r line; do
            case $line in route-codex-path=*) printf %s "${line#*=}"; break ;; esac
        done
}

# Appends a folder to $merged, unless it is there already.
add() {
    case :$merged: in *:"$1":*) ;; *) merged=${merged:+$merged:}$1 ;; esac
}

# Prints two PATHs as one: first the folders that each has before the system's own, and then all the rest.
# That puts an activated environment before a version manager, and either before the system's own tools.
merge() {
    set -f
    IFS=:
    merged=
    for list in "$@"; do
        for folder in $list; do
            case $folder in /bin | /sbin | /usr/bin | /usr/sbin | /usr/local/bin | /usr/local/sbin) break ;; esac
            add "$folder"
        done
    done
    for folder in $1 $2; do add "$folder"; done
    printf %s "$merged"
}

PATH=$(merge "$PATH" "$(login_path "$2" "$3")")
# CI keeps test runners out of watch mode. It is set here, where no environment policy can drop it.
export PATH CI="${CI:-true}"
banner=$1 check=$4
shift 4
for variable in "$@"; do export "$variable"; done
# ROUTE_CODEX_LOOPBACK is among the variables when the sandbox is to allow local connections and no others.
if [ -n "$ROUTE_CODEX_LOOPBACK" ]; then
    # A sandbox with a loopback has the network switched on, and only Codex's proxy keeps it from the real one.
    # Without that proxy, exit before the banner, so that the check counts as not started.
    [ -n "$CODEX_NETWORK_PROXY_ACTIVE" ] || exit
    # Codex's proxy lets nothing through, and a test's client must not send its local requests there.
    unset ROUTE_CODEX_LOOPBACK $(env | sed -n 's/^\([A-Za-z_]*[Pp][Rr][Oo][Xx][Yy]\)=.*/\1/p')
fi
printf '%s\n' "$banner"
exec /bin/sh -c "$check" 2>&1
