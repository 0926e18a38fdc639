#!/bin/bash
# Nothing can be pulled, so each image is pinned against the kubelet's collection.
set -euo pipefail

archives=(/kind/images/everywhere/*.tar)
# kind sets KUBECONFIG on control-plane nodes alone.
[[ -n ${KUBECONFIG:-} ]] && archives+=(/kind/images/control-plane/*.tar)

printf '%s\n' "${archives[@]}" | xargs --max-args=1 --max-procs=4 ctr --namespace=k8s.io images import
for image in $(ctr --namespace=k8s.io images list --quiet); do
    ctr --namespace=k8s.io images label "$image" io.cri-containerd.pinned=pinned > /dev/null
done
touch /var/lib/containerd/imported
