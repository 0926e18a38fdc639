#!/bin/bash
# The first process of a node. The container is privileged, so shield the host before booting systemd.
set -euo pipefail

for directory in /proc/sys/*; do
    [[ $directory == /proc/sys/net ]] && continue
    mount --bind "$directory" "$directory"
    mount -o remount,bind,ro "$directory"
done
mount -o remount,bind,ro /sys

# The kubelet insists on these host-wide settings. Show it plain files that already hold them.
for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
    kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
    stand_in=$(mktemp -p /run sysctl.XXXXXX)
    echo "${setting#*=}" > "$stand_in"
    mount --bind "$stand_in" "/proc/sys/${setting%=*}"
done

mount --make-rshared /
echo 1 > /proc/sys/net/ipv4/ip_forward
[[ -s /etc/machine-id ]] || tr -d - < /proc/sys/kernel/random/uuid > /etc/machine-id

# Where the engine cannot grant CAP_SYS_RESOURCE, no container would start without this.
if ! (echo -997 > /proc/self/oom_score_adj) 2> /dev/null; then
    sed -i '/^restrict_oom_score_adj/s/false/true/' /etc/containerd/config.toml
fi

# A restarted container may have been given another address.
if [[ -f /var/lib/kubelet/kubeadm-flags.env ]]; then
    address=$(ip -4 -oneline address show dev eth0 | sed -E 's|.* inet ([0-9.]+)/.*|\1|')
    sed -i -E "s/--node-ip=[0-9.]+/--node-ip=$address/" /var/lib/kubelet/kubeadm-flags.env
fi

# On plain cgroup v1 systemd would mount a v2 hierarchy as well, and every node would get the same one.
if [[ ! -f /sys/fs/cgroup/cgroup.controllers && ! -f /sys/fs/cgroup/unified/cgroup.controllers ]]; then
    set -- systemd.unified_cgroup_hierarchy=0 systemd.legacy_systemd_cgroup_controller=1
fi
exec /lib/systemd/systemd "$@"
