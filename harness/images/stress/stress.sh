#!/bin/sh
# The stress image's entry point. Each argument is one action, such as hold-memory:1048576:inf.
# harness/kube/stress.py writes them and says what each does. Sizes are bytes, times are seconds.

# Process 1 loses a signal that it has no handler for, so note one that comes before the real handler.
trap 'stop_requested=yes' TERM INT
set -f

lifetime=inf lifetime_code=0 stop_delay=0 stop_code=143 checkpoint='' stop_requested=''

# Also leaves the words in the pod's status, as the container's termination message.
report() {
    echo "$*"
    if [ -w /dev/termination-log ]; then echo "$*" >>/dev/termination-log; fi
}

stop() {
    trap '' TERM INT
    if [ "$stop_delay" = never ]; then return; fi
    echo "stopping"
    if [ -n "$checkpoint" ]; then worked=$((worked + $(date +%s) - began)); fi
    sleep "$stop_delay"
    if [ -n "$checkpoint" ]; then
        echo "$worked" >"$checkpoint.new" && mv "$checkpoint.new" "$checkpoint" && report "saved $worked"
    fi
    exit "$stop_code"
}

# These actions decide how the container ends. They take effect first, wherever they stand.

exit_after() { lifetime=$1 lifetime_code=$2; }
trap_sigterm() { stop_delay=$1 stop_code=$2; }
ignore_sigterm() { stop_delay=never; }

work() {
    checkpoint=$2 began=$(date +%s) worked=0
    if [ -s "$checkpoint" ]; then
        read -r worked <"$checkpoint"
        report "resumed from $worked"
    fi
    lifetime=$(($1 > worked ? $1 - worked : 0))
}

# These run one after another.

pause() { sleep "$1"; }
show() { cat "$1"; }
serve_http() { httpd -f -p "$1" -h /www & }

# dd fills its buffer, and then blocks on a pipe that nobody reads.
hold_memory() {
    {
        dd if=/dev/zero bs="$1" count=1 iflag=fullblock 2>/dev/null
        if [ $? = 137 ]; then kill -USR1 $$; fi
    } | sleep "$2" &
}

grow_memory() {
    for _ in $(seq "$2"); do
        hold_memory "$1" inf
        sleep "$3"
    done
}

# fallocate takes the blocks without writing them, which spares the host's disk and the page cache.
fill_disk() {
    files=$((${files:-0} + 1))
    fallocate -l "$1" "$2/fill-$files" 2>/dev/null || head -c "$1" /dev/zero >"$2/fill-$files"
}

fill_inodes() {
    files=$((${files:-0} + 1))
    mkdir -p "$2/inodes-$files" && (cd "$2/inodes-$files" && seq "$1" | xargs -r touch)
}

spawn_processes() {
    (for _ in $(seq "$1"); do sleep inf & done)
}

burn_cpu() {
    for _ in $(seq "$1"); do timeout "$2" sh -c 'while :; do :; done' & done
}

# The pod's readiness probe connects to this port.
ready_between() {
    if [ "$2" = 0 ]; then return; fi
    (
        sleep "$1"
        httpd -f -p 8099 -h /www &
        sleep "$2"
        kill $!
    ) &
}

ends_container() {
    case ${1%%:*} in
    exit-after | trap-sigterm | ignore-sigterm | work) return 0 ;;
    pause | show | serve-http | hold-memory | grow-memory | fill-disk | fill-inodes) return 1 ;;
    spawn-processes | burn-cpu | ready-between) return 1 ;;
    esac
    report "unknown action: $1"
    exit 2
}

perform() {
    IFS=:
    # shellcheck disable=SC2086
    set -- $1
    unset IFS
    name=$1
    shift
    "${name//-/_}" "$@"
}

for action; do
    if ends_container "$action"; then perform "$action"; fi
done

trap stop TERM INT
# On cgroup v1 the kernel kills only the process that holds the memory. End the container as v2 does.
trap 'exit 137' USR1
if [ -n "$stop_requested" ]; then stop; fi
echo "started"

for action; do
    if ends_container "$action"; then continue; fi
    if perform "$action"; then echo "done $action"; else echo "failed $action"; fi
done &

sleep "$lifetime" &
timer=$!
# A signal that is ignored ends the wait too.
while kill -0 $timer 2>/dev/null; do wait $timer; done
exit "$lifetime_code"
