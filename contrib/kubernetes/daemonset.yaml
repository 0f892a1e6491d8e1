# An idle pod on each RDMA node, for uetdiag to start its agent in. Build the image from the
# Containerfile beside this file, name it and your device plugin's resource below, and then:
#
#   kubectl apply -f daemonset.yaml
#   uetdiag -t --launcher 'exec:kubectl exec -i {host} --' \
#       -H $(kubectl get pods -l app=uetdiag -o jsonpath='{.items[*].metadata.name}')
#
# Whoever may exec into these pods has their privileges, so grant only what your modes need:
#
#   --watch, --inventory        hostNetwork, and the RDMA resource
#   -d, -p, -t, --soak          also IPC_LOCK, unless the runtime's locked-memory limit is unlimited
#   -t, to read the firewall    also NET_ADMIN
#   Ultra Ethernet              also NET_RAW
#   --job                       also hostPID, SYS_PTRACE and DAC_READ_SEARCH
#   --fabric                    a resource that includes /dev/infiniband/umad*
#   the kernel log, and PCIe    privileged: true, and allowPrivilegeEscalation: true.
#     settings such as ACS      Without it, those checks are SKIP
#
# As it stands, it serves the first two rows. Kubernetes gives capabilities only to user 0; with
# none to add, remove runAsUser, and the image's plain user is enough.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: uetdiag
spec:
  selector:
    matchLabels:
      app: uetdiag
  template:
    metadata:
      labels:
        app: uetdiag
    spec:
      hostNetwork: true
      automountServiceAccountToken: false
      # A node that was cordoned or tainted is the one to look at.
      tolerations:
        - operator: Exists
      # Node Feature Discovery sets this label.
      nodeSelector:
        feature.node.kubernetes.io/rdma.available: "true"
      containers:
        - name: uetdiag
          image: uetdiag
          imagePullPolicy: IfNotPresent
          # No CPU limit: throttling would show as latency.
          resources:
            requests:
              cpu: 10m
              memory: 32Mi
            limits:
              rdma/hca_shared_devices_a: 1
          securityContext:
            runAsUser: 0
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            seccompProfile:
              type: RuntimeDefault
            capabilities:
              drop: [ALL]
              add: [IPC_LOCK]
          volumeMounts:
            # For the copy of the agent, where uetdiag is of another build than the image.
            - name: tmp
              mountPath: /tmp
            - name: modules
              mountPath: /lib/modules
              readOnly: true
      volumes:
        - name: tmp
          emptyDir:
            sizeLimit: 64Mi
        - name: modules
          hostPath:
            path: /lib/modules
            type: Directory
