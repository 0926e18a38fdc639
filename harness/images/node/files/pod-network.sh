#!/bin/bash
# The pod network: a point-to-point CNI configuration for this node's range, and a route to every other node's.
set -euo pipefail

serve_range() {
    # containerd misses a file that is moved in from another directory.
    sed "s|POD_RANGE|$1|" /kind/pod-network.conflist > /etc/cni/net.d/pending
    cmp -s /etc/cni/net.d/{pending,10-pods.conflist} || mv /etc/cni/net.d/{pending,10-pods.conflist}
    ensure_rule --append POSTROUTING --source "$1" --out-interface eth0 --jump leaving-pods
}

ensure_rule() {
    iptables --wait --table nat --check "${@:2}" 2> /dev/null || iptables --wait --table nat "$@"
}

iptables --wait --table nat --new-chain leaving-pods 2> /dev/null || true
ensure_rule --append leaving-pods --jump MASQUERADE

declare -A routed
kubectl --kubeconfig /etc/kubernetes/kubelet.conf get nodes --watch --output \
    'jsonpath={.spec.podCIDR} {.status.addresses[?(@.type=="InternalIP")].address}{"\n"}' |
    while read -r range address _; do
        [[ -z $address || ${routed[$range]:-} == "$address" ]] && continue
        if [[ -n $(ip -oneline address show to "$address") ]]; then
            serve_range "$range"
        else
            ip route replace "$range" via "$address"
            ensure_rule --insert leaving-pods --destination "$range" --jump RETURN
        fi
        routed[$range]=$address
    done
