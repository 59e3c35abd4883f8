# Runs a check. Its arguments: a banner, the user's shell, a line for that shell to run first, and the check.

# Only the PATH is taken from the start-up files: their other variables have passed no environment policy.
# The shell is not waited for, since something that it starts may hold the pipe for ever.
login_path() {
    { "$1" -lc "$2"'; printf "\nroute-codex-path=%s\n" "$PATH"' </dev/null 2>/dev/null & } |
        while IFS= read -r line; do
            case $line in route-codex-path=*) printf %s "${line#*=}"; break ;; esac
        done
}

add() {
    case :$merged: in *:"$1":*) ;; *) merged=${merged:+$merged:}$1 ;; esac
}

# An activated environment comes before a version manager, and either before the system's own tools.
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
printf '%s\n' "$1"
exec /bin/sh -c "$4" 2>&1
