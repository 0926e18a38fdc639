"""What is run inside nodes. Each script uses only programs that the published image and ours both hold."""

_DEFINE_RUNNING = r"""
running() {
    for id in $(ctr -n k8s.io containers list --quiet "labels.\"io.kubernetes.container.name\"==$1"); do
        ctr -n k8s.io tasks list | grep "^$id .*RUNNING" | cut -d ' ' -f 1 || true
    done
}
"""

# $1 is a component. Prints the ids of its containers that run.
RUNNING = _DEFINE_RUNNING + 'running "$1"'

# Prints the name of a component that is dead for the third time or more, then its log; or nothing.
CRASHING = (
    _DEFINE_RUNNING
    + r"""
for log in /var/log/pods/kube-system_*/{etcd,kube-apiserver,kube-*}/[2-9].log; do
    component=$(basename "$(dirname "$log")")
    if [[ -s $log && -z $(running "$component") ]]; then
        echo "$component"
        tail -n 15 "$log" | cut -d ' ' -f 4-
        exit
    fi
done
kubelet() { systemctl show kubelet --value --property="$1"; }
if [[ -f /var/lib/kubelet/config.yaml && $(kubelet SubState) == auto-restart ]]; then
    (($(kubelet NRestarts) >= 3)) || exit 0
    echo kubelet
    journalctl --identifier=kubelet --lines=5 --output=cat
fi
"""
)

# $1 is a component, $2 a count of lines.
COMPONENT_LOG = r"""
cat /var/log/pods/kube-system_*/"$1"/*.log | tail -n "$2" | cut -d ' ' -f 4-
"""

# $1 is a systemd unit, $2 a count of lines.
UNIT_LOG = """journalctl --unit="$1" --lines="$2" --output=cat"""

# Reads an archive. $1 is the snapshotter.
# The label keeps the kubelet from collecting images that it could never pull again.
IMPORT_IMAGE = r"""
images() { ctr -n k8s.io images list --quiet | sort; }
before=$(images)
ctr -n k8s.io images import --all-platforms --snapshotter="$1" -
for image in $(comm -13 <(echo "$before") <(images)); do
    ctr -n k8s.io images label "$image" io.cri-containerd.pinned=pinned
done
"""

# $1 is a component. A static pod without its manifest is not started again.
PARK_MANIFEST = (
    """[[ ! -f /etc/kubernetes/manifests/$1.yaml ]] || mv /etc/kubernetes/{manifests/,}"$1.yaml" """
)
RESTORE_MANIFEST = """[[ ! -f /etc/kubernetes/$1.yaml ]] || mv /etc/kubernetes/{,manifests/}"$1.yaml" """

KILL_KUBELET = "systemctl kill --signal=KILL kubelet || true; systemctl stop kubelet"

# Taking the interface down would also lose its routes. These rules live in the node's own network namespace.
PLUG_IN = """
while iptables -w -t mangle -D PREROUTING -i eth0 -j DROP; do :; done
while iptables -w -t mangle -D POSTROUTING -o eth0 -j DROP; do :; done
"""
UNPLUG = """
for rule in 'PREROUTING -i eth0 -j DROP' 'POSTROUTING -o eth0 -j DROP'; do
    iptables -w -t mangle -C $rule || iptables -w -t mangle -I $rule
done
"""

GATEWAY = "ip -4 route show default | cut -d ' ' -f 3"

# $1 and $2 are an address and a port.
CONNECT = """timeout 5 bash -c ': <> "/dev/tcp/$0/$1"' "$1" "$2" """

LOWER_OOM_SCORE = "echo -997 > /proc/self/oom_score_adj"
