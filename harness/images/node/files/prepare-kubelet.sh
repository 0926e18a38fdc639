#!/bin/bash
set -euo pipefail

# kind roots the pods' cgroups in kubelet.slice, which systemd makes only in the v1 hierarchies that it manages.
if [[ ! -f /sys/fs/cgroup/cgroup.controllers ]]; then
    for hierarchy in $(findmnt --list --noheadings --types cgroup,cgroup2 --output TARGET); do
        mkdir -p "$hierarchy/kubelet.slice"
    done
    for file in cpuset.cpus cpuset.mems; do
        cat "/sys/fs/cgroup/cpuset/$file" > "/sys/fs/cgroup/cpuset/kubelet.slice/$file"
    done
fi

# kubeadm writes probes and flags for etcd 3.5 and later. This image holds 3.4.
if [[ -f /etc/kubernetes/manifests/etcd.yaml ]]; then
    sed -i -E \
        -e 's#path: /(livez|readyz)$#path: /health#' \
        -e 's#--feature-gates=InitialCorruptCheck=#--experimental-initial-corrupt-check=#' \
        -e 's#--watch-progress-notify-interval=#--experimental-watch-progress-notify-interval=#' \
        /etc/kubernetes/manifests/etcd.yaml
fi
