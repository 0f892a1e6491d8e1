/*
 * Every root cause, in the order of the findings. An earlier one may explain a later one.
 *
 * A row is the whole definition of a cause: core/model/cause.h takes the names, which the agent
 * sends, and diagnose/causes.h takes the rest and says what each column means. So there is no
 * include guard, and whoever includes this defines CAUSE first.
 */

CAUSE(HOST_UNREACHABLE, "host-unreachable", .traits = IS_FATAL, .stops = ANY_STAGE,
      .words = {"uetdiag could not log in to the host, or lost it during the run.",
                "The host is down, sshd refuses the key or the user, or the host key is unknown or "
                "has changed.",
                "Try the same login with ssh. --accept-new records an unknown host key; "
                "--allow-unreachable goes on without the host."},
      .rules = "The host is blamed when its connection is refused, times out or is lost, and "
               "another host still answers after that. It is also blamed when the agent gets stuck "
               "while it reads the host.\n"
               "It is not blamed when no other host answers, or no other behind the same jump "
               "host. Nor is it blamed for a name that does not resolve, a host key, a refused "
               "user or key, a busy sshd, a node that Slurm has drained, or a lack of routes, "
               "processes or memory on this machine.")

CAUSE(WORKDIR_UNUSABLE, "workdir-unusable",
      .words = {
          "The directory that --workdir names cannot be entered on the host.",
          "It exists only on some hosts, or belongs to another user; or the shell here expanded "
          "a ~ that was meant for the hosts.",
          "Give a path from the login directory, or quote it: --workdir '~/src'."})

CAUSE(SUDO_REFUSED, "sudo-refused",
      .words = {
          "--sudo could not start the agent as root.",
          "sudo wants a password, which uetdiag never asks for; or it insists on a terminal, is "
          "not installed, or waits for DNS.",
          "Make `sudo -n true` work over SSH, or log in as root."})

CAUSE(PREPARE_FAILED, "prepare-failed", .traits = IS_UNWAIVABLE,
      .words = {"A --prepare command failed, so nothing was checked or measured.",
                "A build error; or a command that needs a terminal, root, or a PATH that only an "
                "interactive login has.",
                "Read its output, which is on stderr. Stages run under /bin/sh in --workdir, with "
                "--env."})

CAUSE(DEVICE_SETUP_FAILED, "device-setup-failed", .traits = IS_UNWAIVABLE,
      .words = {
          "--ensure-device could not make the device, so nothing was checked or measured.",
          "No privilege, a module that is missing or was built for another kernel, a module in "
          "use under --reload, or an interface that is a VLAN.",
          "Follow the finding's fix. Making a device takes root: add --sudo."})

CAUSE(AGENT_INCOMPATIBLE, "agent-incompatible", .traits = IS_FATAL, .stops = ANY_STAGE,
      .words = {
          "The agent that was copied to the host cannot run there.",
          "Another CPU architecture, or an older glibc than the one it was built against.",
          "`make agents` builds agents for x86_64 and aarch64 with glibc 2.28 or newer. On any "
          "other host, run `make agent`, and name the result with --agent."})

CAUSE(MODULE_MISSING, "module-missing", .traits = IS_FATAL, .stops = BEFORE_TRAFFIC,
      .explains = CAUSES(CAUSE_NO_DEVICE, CAUSE_GID_UNUSABLE, CAUSE_KERNEL_FAULT,
                         CAUSE_BELOW_EXPECTATION),
      .words = {
          "An RDMA adapter is on the PCI bus, and its RDMA driver is not loaded. As INFO: verbs "
          "works, and a module that builds on it is not loaded.",
          "A kernel update without a rebuild of an out-of-tree driver, a blacklist entry, or a "
          "missing extra-modules package.",
          "Load it with modprobe. If that finds nothing, install or rebuild the driver for the "
          "running kernel."})

CAUSE(UVERBS_MISSING, "uverbs-missing", .traits = IS_FATAL | IS_HOST_WIDE, .stops = BEFORE_TRAFFIC,
      .explains = CAUSES(CAUSE_DEVICE_NODE, CAUSE_PROVIDER_MISSING),
      .words = {
          "The kernel has an RDMA device, but not ib_uverbs, through which programs reach it.",
          "A minimal image without rdma-core's udev rules, which load the module.",
          "Run `modprobe ib_uverbs`, and list the module in /etc/modules-load.d."})

CAUSE(NO_DEVICE, "no-device", .traits = IS_FATAL | SUMS_UP_HOST,
      .stops = BEFORE_TRAFFIC | IN_TRAFFIC,
      .explains = CAUSES(CAUSE_KERNEL_FAULT, CAUSE_BELOW_EXPECTATION),
      .words = {
          "The kernel has no RDMA device.",
          "No adapter, RDMA turned off in its firmware or instance type, a software device lost"
          " at reboot, or a container that was given none.",
          "Look for the adapter with lspci. For a software device: `uetdiag --sudo "
          "--ensure-device rxe0 --link-type rxe --netdev IF`."})

CAUSE(DEVICE_HUNG, "device-hung", .traits = IS_FATAL, .stops = ANY_STAGE,
      .explains = CAUSES(CAUSE_NO_DEVICE, CAUSE_KERNEL_FAULT, CAUSE_BELOW_EXPECTATION),
      .words = {
          "An adapter does not answer: reading its state timed out, or gave I/O errors.",
          "Firmware that has crashed, a driver that is stuck in a reset, or an adapter that has "
          "dropped off the PCI bus.",
          "Read the kernel log for the driver's errors, then reboot the host. If it comes back, "
          "reseat or replace the adapter."})

CAUSE(LIBRARY_MISSING, "library-missing", .traits = IS_FATAL | IS_HOST_WIDE,
      .stops = AT(STAGE_OPEN), .explains = CAUSES(CAUSE_PROVIDER_MISSING),
      .words = {"libibverbs or librdmacm cannot be loaded.",
                "A container or minimal image without the user-space RDMA packages.",
                "Install libibverbs1 and librdmacm1 (Debian), or libibverbs and librdmacm (RHEL)."})

CAUSE(DEVICE_NODE, "device-node", .traits = IS_FATAL, .stops = AT(STAGE_OPEN),
      .explains = CAUSES(CAUSE_PROVIDER_MISSING),
      .words = {
          "The device's node in /dev/infiniband is missing, or this user may not open it.",
          "A container started without the devices, or missing udev rules.",
          "Pass /dev/infiniband into the container; on a host, install rdma-core for its udev "
          "rules, or make a deleted node again with mknod."})

CAUSE(PROVIDER_MISSING, "provider-missing", .traits = IS_FATAL, .stops = AT(STAGE_OPEN),
      .words = {
          "The kernel has the device, and libibverbs cannot see it.",
          "The provider library or its .driver file is missing, or belongs to another release "
          "of libibverbs.",
          "Install ibverbs-providers or the vendor's package, from the same release as "
          "libibverbs."})

CAUSE(TOOL_MISSING, "tool-missing", .traits = IS_HOST_WIDE,
      .stops = AT(STAGE_OPEN) | AT(STAGE_CONNECT),
      .words = {
          "A program that the UET stack runs is not on the host.",
          "The UET library finds its next hop with `ip` and `ping`, which small images leave "
          "out; or the rdma-core fork's test programs are not built.",
          "Install iproute2 and ping, or build the fork and name its programs with --bin-dir."})

CAUSE(NO_PRIVILEGE, "no-privilege", .traits = IS_HOST_WIDE, .stops = AT(STAGE_OPEN),
      .words = {"The UET library sends from a raw socket, and this login may not open one.",
                "The login is a plain user, or a container has dropped CAP_NET_RAW.",
                "Add --sudo, which needs sudo without a password, or log in as root."})

CAUSE(MEMLOCK, "memlock", .traits = IS_HOST_WIDE, .stops = AT(STAGE_PREPARE),
      .words = {
          "The limit on locked memory is too low to register a job's buffers.",
          "A default of 64 KiB or 8 MiB, inherited from a login, slurmd or a container runtime.",
          "Set memlock to unlimited in limits.conf, and LimitMEMLOCK=infinity for systemd "
          "services, which limits.conf does not reach."})

CAUSE(PROGRAM_UNUSABLE, "program-unusable",
      .words = {
          "A test program that the uet or perftest engine runs is missing, crashed, or did not "
          "get as far as traffic.",
          "It is not built or not in --bin-dir, a library of its is not found, it refuses an "
          "argument, or an earlier run still holds its TCP port.",
          "Read its log in the report, and run the command shown there by hand on that host."})

CAUSE(PORT_DOWN, "port-down", .traits = IS_FATAL, .stops = BEFORE_TRAFFIC | IN_TRAFFIC,
      .explains = CAUSES(CAUSE_NO_ADDRESS, CAUSE_GID_UNUSABLE, CAUSE_LINK_DEGRADED,
                         CAUSE_LINK_FLAPPING, CAUSE_LINK_ERRORS, CAUSE_KERNEL_FAULT,
                         CAUSE_BELOW_EXPECTATION),
      .words = {
          "A port that is needed has no link.",
          "The interface or the switch port is disabled, or the cable or optic is loose or "
          "dead.",
          "Bring the interface up. If it then finds no partner, check the cable and the switch "
          "port."})

CAUSE(NO_SUBNET_MANAGER, "no-subnet-manager", .traits = IS_FATAL,
      .stops = BEFORE_TRAFFIC | IN_TRAFFIC, .explains = CAUSES(CAUSE_BELOW_EXPECTATION),
      .words = {"An InfiniBand link is up, and no subnet manager has configured the port.",
                "opensm is not running anywhere on the fabric, or cannot reach this part of it.",
                "Run `sminfo`; start opensm on one host, or the manager on a switch."})

CAUSE(NO_ADDRESS, "no-address", .stops = BEFORE_TRAFFIC | IN_TRAFFIC,
      .explains = CAUSES(CAUSE_GID_UNUSABLE, CAUSE_HOST_DRIFT),
      .words = {
          "A RoCE or iWARP port's network interface has no IP address, so peers cannot address "
          "it.",
          "The interface was not configured at boot, its lease ran out, or a pod was not given "
          "it.",
          "Give the interface an address with `ip address add`, and make that permanent."})

CAUSE(ZERO_GUID, "zero-guid", .stops = AT(STAGE_CONNECT),
      .words = {"An adapter in use has a node GUID of zero, so RDMA CM cannot find it.",
                "A virtual function that was given no MAC address or GUID.",
                "Set one through the physical function, then bind the function's driver again."})

CAUSE(
    GID_UNUSABLE, "gid-unusable", .stops = AT(STAGE_PLAN), .explains = CAUSES(CAUSE_HOST_DRIFT),
    .words = {"A pinned GID index names an empty slot, or one that cannot reach the peer.",
              "Indexes move when addresses come and go, and differ between hosts and containers.",
              "Unset NCCL_IB_GID_INDEX, UCX_IB_GID_INDEX or MC_GID_INDEX, or use the index that the"
              " finding gives."},
    .rules = "-t gives it as INFO where the path is routed and GID 0 is link-local or RoCE v1, "
             "because older libraries use index 0. Setting NCCL_IB_GID_INDEX ends that finding.")

CAUSE(PINNED_DEVICE, "pinned-device",
      .words = {"A variable such as NCCL_IB_HCA or UCX_NET_DEVICES names a port that is absent or "
                "down; or NCCL_SOCKET_IFNAME such a netdev.",
                "The job script came from another cluster, or the devices were renamed.",
                "Unset the variable, or name the ports that the finding lists."})

CAUSE(SUBNET_OVERLAP, "subnet-overlap", .stops = IN_TRAFFIC,
      .words = {
          "Several RDMA interfaces share a subnet, so one may answer ARP for another's address.",
          "Several NICs on one network with Linux's default ARP settings and no source routes.",
          "Set arp_ignore=1 and arp_announce=2, or give each interface its own routing table."})

CAUSE(PCIE_DOWNGRADED, "pcie-downgraded",
      .explains = CAUSES(CAUSE_KERNEL_FAULT, CAUSE_LOAD_LIMIT, CAUSE_LOW_BANDWIDTH),
      .words = {
          "A PCIe link between the adapter and the CPU is slower or narrower than it should be.",
          "A badly seated card or riser, a slot with fewer lanes, or a speed or bifurcation "
          "setting in the BIOS.",
          "Compare LnkSta with LnkCap in `lspci -vv`; reseat the card or move it to a full "
          "slot."})

CAUSE(BOND_DEGRADED, "bond-degraded",
      .explains = CAUSES(CAUSE_LINK_DEGRADED, CAUSE_LINK_FLAPPING, CAUSE_LINK_ERRORS,
                         CAUSE_BELOW_EXPECTATION, CAUSE_LOW_BANDWIDTH, CAUSE_HOST_DRIFT),
      .words = {"A member of a port's bond is down or slow. The port stays ACTIVE, with less "
                "bandwidth or nothing to fall back on.",
                "A cable, an optic or a switch port, or a member that was set down.",
                "Run ethtool on the member that the finding names, and check its cable."})

CAUSE(LINK_DEGRADED, "link-degraded",
      .explains = CAUSES(CAUSE_LINK_ERRORS, CAUSE_BELOW_EXPECTATION, CAUSE_LOAD_LIMIT,
                         CAUSE_LOW_BANDWIDTH, CAUSE_HOST_DRIFT),
      .words = {"A port is up at a lower rate or width than it should have.",
                "A damaged or lower-rated cable, a dirty optic, or a speed set on the switch port.",
                "Reseat or swap the cable, and compare the switch port's settings with its "
                "neighbours'."})

CAUSE(LINK_FLAPPING, "link-flapping", .stops = AT(STAGE_OPEN) | IN_TRAFFIC,
      .explains = CAUSES(CAUSE_LINK_ERRORS, CAUSE_LOAD_LIMIT, CAUSE_PACKET_LOSS),
      .words = {
          "A link went down, or keeps doing so. Traffic in flight may fail each time.",
          "A loose or failing cable or optic, heat, a switch reboot, or someone restarting the "
          "interface.",
          "Ask whether it was planned, then watch with `uetdiag -D counters --interval 60`. If "
          "it recurs, swap the cable."})

CAUSE(
    LINK_ERRORS, "link-errors",
    .explains = CAUSES(CAUSE_LOAD_LIMIT, CAUSE_PACKET_LOSS, CAUSE_INTERMITTENT_LOSS, CAUSE_UNKNOWN),
    .words = {"Counters of physical or device faults are growing.",
              "A dirty or failing optic or cable, or unequal FEC settings; for PCIe errors, a badly"
              " seated card.",
              "Clean or swap the cable, then confirm with `uetdiag -D counters --interval 60` under"
              " load."})

CAUSE(KERNEL_FAULT, "kernel-fault", .explains = CAUSES(CAUSE_UNKNOWN),
      .words = {
          "The kernel recently logged a fault of an RDMA adapter, its driver or its bus.",
          "Hung firmware, overheating, a bad optic, a PCIe error, or DMA blocked by the IOMMU.",
          "Follow the finding's fix, which belongs to its line, and read the lines around it in "
          "`dmesg -T`."})

CAUSE(BELOW_EXPECTATION, "below-expectation", .traits = SUMS_UP_HOST | IS_CATCH_ALL | IS_DEMANDED,
      .explains = CAUSES(CAUSE_HOST_DRIFT),
      .words = {"A figure misses --expect, or a device or speed has been lost since --baseline.",
                "An adapter that fell off the bus, a link that came up slower, or an expectation "
                "meant for other hardware.",
                "Run `uetdiag -d` on the host, and compare it with a good one."})

CAUSE(HOST_FAULT, "host-fault", .traits = IS_ADVICE | IS_CATCH_ALL,
      .words = {"The kernel recently logged a fault that is not RDMA's. It is often why a job's "
                "peers saw this host fall silent.",
                "A GPU error, the OOM killer, or a CPU that was stuck in the kernel.",
                "Compare the line's time in `dmesg -T` with the time of the job's first error."})

CAUSE(DUPLICATE_ADDRESS, "duplicate-address", .stops = IN_TRAFFIC,
      .explains = CAUSES(CAUSE_LOAD_LIMIT, CAUSE_PACKET_LOSS),
      .words = {
          "Two hosts have the same address on RDMA interfaces, so each gets some of the other's"
          " packets.",
          "A cloned image or a copied configuration.",
          "Give one of them another address, then flush the peers' neighbour caches."})

CAUSE(SWAPPED_CABLE, "swapped-cable", .traits = IS_FATAL, .stops = IN_TRAFFIC,
      .words = {"A NIC reaches the peers' NICs of another rail, and not those of its own.",
                "Two cables of a host are in each other's ports, or two netdevs have each other's "
                "addresses or VLANs.",
                "Run `uetdiag -p --cross-rail` on three hosts, and compare the switch ports that "
                "`uetdiag -D neighbour` shows."},
      .rules = "It takes three hosts to tell which NIC it is. Exchanged addresses look the same as "
               "exchanged cables. Where the rails are joined, it is INFO when two adapters of a "
               "host are each 1.25 times nearer to the other's rail.")

CAUSE(NO_ROUTE, "no-route", .stops = AT(STAGE_PLAN) | IN_TRAFFIC,
      .words = {"IP itself does not pass between the data addresses.",
                "A wrong subnet or VLAN, a missing route, or a firewall that drops everything.",
                "Run `ip route get PEER from ADDRESS` and `ping -I ADDRESS PEER` at both ends."})

CAUSE(RDMA_FILTERED, "rdma-filtered",
      .words = {"TCP passes between the data addresses, and RDMA does not.",
                "A firewall, security group or switch ACL that drops RoCE's UDP port 4791.",
                "Allow that port in both directions, on the host and on the switches."},
      .rules = "A filter in one direction silences both, so -t reads both ports' counters to say "
               "which way the packets are lost.\n"
               "As root, -t also reads the nftables and iptables rules of the hosts in the failed "
               "pairs. It says that a rule drops the packets only when it understood every match "
               "on the way there, and otherwise that the rule may drop them. It does not read tc "
               "filters or XDP programs. An adapter's RDMA bypasses the host's firewall, so there "
               "the rules are read only when TCP fails. Where a rule is found, `details` has "
               "`rule`, and for nftables also `handle`.\n"
               "A single DSCP class that is dropped is INFO. It is FAIL if --tos, NCCL_IB_TC, "
               "NCCL_IB_FIFO_TC, UCX_IB_TRAFFIC_CLASS, NVSHMEM_IB_TRAFFIC_CLASS or MC_IB_TC names "
               "it. Unless the run has a class of its own, it is also FAIL if its priority has "
               "PFC. `details` then has `dscp` and `traffic_class`.")

CAUSE(UET_FILTERED, "uet-filtered",
      .words =
          {"Other IP traffic passes between the data addresses, and UET's does not.",
           "A switch ACL or a security group that allows only TCP, UDP and ICMP drops IP protocol "
           "253, which uprot sends. UET over UDP needs port 4793.",
           "Allow IP protocol 253 in both directions, on the switches; a host's own firewall does "
           "not stop "
           "it. For UET over UDP, allow port 4793 too."},
      .rules = "Under -t, `details.dropped` names the packets that must be allowed. In a capture, "
               "`details.direction` is `returning` where it is the ACKs that are lost.")

CAUSE(BAD_PATH, "bad-path",
      .words =
          {"Some queue pairs between two hosts work, and others fail or lose packets.",
           "One bad link in an ECMP group or a bond: each queue pair is hashed to one member.",
           "On routed RoCE, -t traces the flows and names the link by its routers' addresses. Else "
           "give the network team the flows that it lists, or read the error counters of the "
           "uplinks between the two hosts. Take the bad link out of service."},
      .rules =
          "Where a router lies between two RoCE ports, -t also tries each of 64 flows twice with "
          "no retries, so that it finds a link which loses only some packets. It traces at most 8 "
          "pairs.\n"
          "`details.link` is `A <-> B` where both switches are known, `A <-> its next hop` where "
          "the flows stop after A, and `a link of A` where only failing flows cross A.\n"
          "The trace fails where switches hash on more than the IP and UDP headers. With many "
          "spines, parallel links or three tiers, it often names only one of the two switches.")

CAUSE(MTU_MISMATCH, "mtu-mismatch", .explains = CAUSES(CAUSE_SMALL_MTU, CAUSE_UNKNOWN),
      .words = {"Hosts have different RDMA MTUs. Benchmarks take the smaller and pass, while many "
                "applications hang.",
                "One host missed the jumbo frame setting.",
                "Set the same MTU everywhere with `ip link set IF mtu N`."})

CAUSE(PATH_MTU, "path-mtu",
      .words = {"Packets above a size are lost on the way, although both ends allow them.",
                "A switch port or tunnel with a smaller MTU than the hosts'.",
                "Raise the MTU along the path, or lower the hosts'. `ping -M do -s SIZE PEER` "
                "confirms it."},
      .rules = "`details` has `last_good_bytes` and `first_bad_bytes`, which are sizes of an IP "
               "packet, and `working_mtu_bytes`.")

CAUSE(DSCP_REWRITTEN, "dscp-rewritten",
      .words = {
          "Packets arrive with other DSCP or ECN bits than they were sent with. UET tells "
          "acknowledgements from data by DSCP, and learns of congestion by ECN.",
          "A switch port that does not trust DSCP, a tunnel that does not copy the bits, or a "
          "firewall rule that sets them.",
          "Make the switch ports trust DSCP, and watch the bits arrive with `tcpdump -v`."})

CAUSE(UET_JOB_MISMATCH, "uet-job-mismatch",
      .words = {"Packets arrive, and the UET endpoint refuses them for their job id.",
                "The two ends were started with different job ids, or another job's application "
                "runs on the host.",
                "Give both ends one job id, and end any UET application that was left running."})

CAUSE(UET_SIZE_REJECTED, "uet-size-rejected",
      .words = {"Packets reach the host, and its UET library drops them for their length. Neither "
                "the network nor the host is at fault.",
                "The reference stack compares an IPv4 length without swapping its bytes, and so "
                "drops every message whose size modulo 256 is 172 to 207.",
                "Use another size, or IPv6, or a build of uet-ref-prov in which that is mended."})

CAUSE(UET_REFUSED, "uet-refused",
      .words = {"The peer's UET endpoint got a request, and answered it with an error. As INFO: "
                "with one after which the sender tries again.",
                "A wrong key, address, PID or index in the application, a peer that was restarted, "
                "unequal UET_PDS settings, or a receiver that is short of resources.",
                "Read the code in the finding, and the peer's log at that time. The network "
                "delivered both packets."})

CAUSE(
    SIZE_LIMIT, "size-limit",
    .words = {"One operation fails above a message size, whatever the packet size.",
              "A limit or bug in a driver, firmware or virtual function, or a filter that reads "
              "RDMA headers.",
              "Keep messages under the last good size, and give the vendor the status, vendor code "
              "and both sizes."},
    .rules = "`details` has `operation`, `last_good_bytes` and `first_bad_bytes`. The size is "
             "confirmed on new queue pairs, at a smaller MTU, and with two messages in flight.\n"
             "A local status, such as 2, points at the sender's driver or firmware. Status 12 "
             "points at something on the path.")

CAUSE(
    LOAD_LIMIT, "load-limit", .explains = CAUSES(CAUSE_INTERMITTENT_LOSS),
    .words = {"The path is clean with few bytes in flight, and loses packets with many.",
              "A bottleneck with no flow control: PFC or ECN is off, or the traffic is not in the "
              "lossless class.",
              "Compare `uetdiag -D qos` with the switch's settings, and try the lossless class with"
              " --tos."},
    .rules = "A network without flow control drops the odd packet of a burst. So it is a finding "
             "only from a loss of 0.6% and 10 errors, or of 0.1% and 50 errors. On InfiniBand, any "
             "error that comes again counts.\n"
             "Where an operation fails above a number of bytes in flight, `details` has "
             "`messages_in_flight`. Its `last_good_bytes` and `first_bad_bytes` are then the size "
             "of each of those messages.\n"
             "Under a pattern, a flow that fails among the others and works alone gets this cause, "
             "and no host is blamed.")

CAUSE(PACKET_LOSS, "packet-loss", .explains = CAUSES(CAUSE_INTERMITTENT_LOSS),
      .words = {"Packets are lost and sent again, even under light load.",
                "A poor cable or optic on the path, or other traffic that fills a queue.",
                "Test against a third host to place it, and read that path's switch counters."},
      .rules = "-t reports it from a loss of 0.05% and 2 errors, with four packets in flight. It "
               "sees loss through the sequence error counters of rxe, mlx5, bnxt_re and ionic. On "
               "other devices the step says that it cannot.")

CAUSE(INTERMITTENT_LOSS, "intermittent-loss",
      .explains = CAUSES(CAUSE_LOW_BANDWIDTH, CAUSE_TAIL_LATENCY),
      .words = {"Traffic stood still for a while, with both ends running, and then went on.",
                "A link that went down and came back, a route or a spanning tree that changed, or "
                "a storm of pause frames.",
                "Look for the stall's time in the kernel logs of both hosts, and in the switches' "
                "logs. `uetdiag --soak 10m` times each one, and tells whether they have a period."},
      .rules =
          "A cell fails with it when nothing moved for 1.2 s or more while both ends were running. "
          "`details` has `stall_started`, by the requester's clock, and `stall_seconds`. A stall "
          "is longer than the outage behind it, since the sender waits before it tries again.\n"
          "A stall is INFO in a flow that ran beside others, and on a path so slow that fewer than "
          "20 messages would have passed in that time.")

CAUSE(DATA_CORRUPTION, "data-corruption",
      .words = {"The bytes that arrived are not those that were sent.",
                "Faulty memory, adapter or firmware, or a library that changes a buffer in flight.",
                "Take the hosts out of service, and repeat with --verify against a third host."},
      .rules = "-t sends the same message again on each host's loopback, which places the fault "
               "even between two hosts. Damage that does not happen again is INFO, because "
               "soft-RoCE in Linux 6.1 can spoil a large read while it recovers from loss.")

CAUSE(
    BYTE_MISMATCH, "byte-mismatch", .traits = IS_ADVICE,
    .words =
        {"The two ends of a bandwidth test counted different numbers of bytes.",
         "Traffic that took another port than the one named, a port counter that was reset, or "
         "a driver that completes what it did not deliver.",
         "Repeat the pair with --verify, and compare both ports' counters before and after."},
    .rules =
        "In send_bw and tcp_bw, any difference counts. In write_bw and read_bw, the responder's "
        "port counter must have grown by less than 90% of the payload, in a run of at least 0.1 s.")

CAUSE(SLOW_HOST, "slow-host",
      .explains = CAUSES(CAUSE_SLOW_PATH, CAUSE_SLOW_GROUP, CAUSE_LOW_BANDWIDTH),
      .words = {"Latency to and from one host is far above the other pairs'.",
                "Its link or switch port, busy or sleeping CPUs, or traffic shaping on it.",
                "Run `uetdiag -d --hpc-check` there, and look at its load and at `tc qdisc`."},
      .rules = "Cells are compared by their medians, against the median of the healthy pairs. A "
               "host fails at 3 times the others and 3 us above them, in both directions. For TCP "
               "and software devices it must be 10 us above them, or have a minimum that is 6 "
               "times theirs. At 1.5 times it is INFO, since a further switch can cause that.\n"
               "Single cells are noisy, so a FAIL needs three more things. Up to four of its cells "
               "must be slow again while nothing else runs. Most other tests at that size must "
               "agree. And its minimum must be raised too, or eight peers must agree. A run "
               "measures at most 48 cells again.")

CAUSE(
    SLOW_PATH, "slow-path", .explains = CAUSES(CAUSE_LOW_BANDWIDTH),
    .words = {"One pair is slow, while each of its hosts is fast with others.",
              "A congested or faulty link between their switches, or a detour in the routing.",
              "Trace the path between the two, and read the counters along it."},
    .rules =
        "The limits are those of slow-host, and every test must agree. The path must also be 1.5 "
        "times slower than the slowest healthy one.\n"
        "With only two hosts there are no other pairs. It is then INFO at 5 times their loopback "
        "and 7 us above it on InfiniBand and RoCE adapters, and elsewhere at 100 times and 200 us.")

CAUSE(SLOW_GROUP, "slow-group", .explains = CAUSES(CAUSE_LOW_BANDWIDTH),
      .words = {"Two sets of hosts are fast within themselves, and slow between each other.",
                "The uplinks between two switches or racks, or a placement across zones.",
                "Find what each set shares (`uetdiag -D neighbour`), and check the links between "
                "them."},
      .rules =
          "The limits are those of slow-host. On adapters it is INFO up to 15 us above the others, "
          "or 30 us for reads and atomics, since further switches can explain that much.")

CAUSE(
    LOW_BANDWIDTH, "low-bandwidth",
    .words = {"Bandwidth is under half of the peers', or of what the link or the PCIe bus can "
              "carry. On an adapter, under 80% of the peers' is INFO.",
              "A narrow PCIe link, a rate limit, memory on another NUMA node, or a driver that is "
              "bound by the CPU.",
              "See which ceiling the figure sits at, and try more queue pairs with --qps."},
    .rules = "Cells are compared with their peers from 4 KiB up. For TCP and software devices the "
             "limit is a quarter of the peers' figure, or an eighth for a single cell.\n"
             "From 64 KiB up, an idle adapter is also held to half of its ceiling. The ceiling is "
             "the least of the port's rate, the netdev's speed and each host's slowest PCIe link. "
             "Without --qps, a low figure is measured again on four queue pairs.\n"
             "A PCIe link at the adapter's own maximum is healthy. One at the slot's maximum is "
             "INFO, or FAIL under half of the peers' figure. One that is slower than both of its "
             "ends can go fails that host.\n"
             "It is only INFO where another job was using over a tenth of the port's rate. Where "
             "latency rose as much as bandwidth fell, it is evidence for the slow host or path, "
             "and no second finding.\n"
             "Only the bandwidth tests look for another job's traffic. Where a low figure could be "
             "tried on only one queue pair, missing the ceiling is INFO.")

CAUSE(TAIL_LATENCY, "tail-latency", .traits = IS_ADVICE,
      .words = {"A few exchanges took a hundred times as long as the median.",
                "The polling thread shared its CPU, the CPU slept, or a packet was sent again.",
                "Repeat on an idle core with --cpu, under the performance governor."},
      .rules = "It is reported when p99.9 is 100 times the median in a tenth of a host's cells. "
               "For TCP and software devices, p99.9 must also be 200 ms.")

CAUSE(CONGESTION, "congestion", .traits = IS_ADVICE,
      .words = {"InfiniBand ports had to wait before they could send, or dropped packets that "
                "waited too long.",
                "More traffic for one link or one host than it can take, which is normal under "
                "load; or a slow link or host further on.",
                "Run `uetdiag --fabric --interval 10` while the job is slow, and look at what lies "
                "past the ports that wait most."})

CAUSE(RAILS_NOT_JOINED, "rails-not-joined", .traits = IS_ADVICE,
      .words = {"Each NIC reaches its own rail, and no other. A job that crosses rails gets "
                "ETIMEDOUT.",
                "A switch or a subnet for each rail with no routes between them, which is often by "
                "design; or hosts that are cabled straight to each other in a ring.",
                "Set NCCL_CROSS_NIC=0, or add routes between the rails. `uetdiag -p --cross-rail` "
                "shows what crosses."},
      .rules = "-d and -t read it from the routes of RoCE rails, among cards of one model. Routes "
               "say nothing about InfiniBand or one flat subnet, where only --cross-rail can tell.")

CAUSE(HOST_DRIFT, "host-drift", .traits = IS_CATCH_ALL | KEEPS_TO_SUBJECT, .stops = IN_TRAFFIC,
      .words = {"A few hosts differ from the rest in a version or a setting.",
                "A missed update, a replaced card, or a change made by hand.",
                "Bring the minority to the majority's value, unless the difference is meant."},
      .rules = "Under --job, a rank whose variables differ is INFO. It is FAIL where the job moves "
               "no data and NCCL needs all ranks to agree, as on NCCL_PROTO.")

CAUSE(QOS_MISMATCH, "qos-mismatch",
      .words = {
          "The RDMA traffic class does not lead to a priority that has flow control.",
          "PFC was set up for one priority, and the job's ToS or the DSCP map selects another.",
          "Compare `dcb pfc show dev IF` and `dcb app show dev IF` with the switch, and with "
          "NCCL_IB_TC or UCX_IB_TRAFFIC_CLASS."})

CAUSE(GPUDIRECT_UNAVAILABLE, "gpudirect-unavailable",
      .words = {
          "The adapter cannot reach GPU memory directly, or only by a detour through the CPU.",
          "No peer-memory module and no dma-buf support, or ACS redirect on a PCIe switch.",
          "Load nvidia-peermem. On bare metal, turn ACS off in the BIOS; virtual machines need "
          "it on."})

CAUSE(MIXED_FABRICS, "mixed-fabrics", .traits = IS_ADVICE,
      .words = {"A job may choose ports of networks that do not reach each other.",
                "The management NIC is an RDMA port too, and no variable leaves it out.",
                "Name the fabric's ports in NCCL_IB_HCA and UCX_NET_DEVICES."})

CAUSE(IOMMU_TRANSLATING, "iommu-translating", .traits = IS_ADVICE,
      .words = {"The IOMMU translates an adapter's DMA, which can slow or break GPUDirect.",
                "The IOMMU is on in the BIOS, and the kernel's default is to translate.",
                "Add iommu=pt to the kernel's command line, and reboot."})

CAUSE(PARTITION_LIMITED, "partition-limited", .traits = IS_ADVICE,
      .words = {"An InfiniBand port is a limited member of the partition that jobs use.",
                "A fabric with a partition for each tenant, at another index than 0.",
                "Set NCCL_IB_PKEY and UCX_IB_PKEY, or have the port made a full member."})

CAUSE(NUMA_BALANCING, "numa-balancing", .traits = IS_ADVICE | IS_HOST_WIDE,
      .words = {"The kernel moves pages between NUMA nodes, which can stall a GPU job.",
                "The distribution's default on a host with several nodes.",
                "Run `sysctl -w kernel.numa_balancing=0`."})

CAUSE(MEMORY_PINNING, "memory-pinning", .traits = IS_ADVICE | IS_HOST_WIDE,
      .words = {"Part of the memory cannot be pinned, so registering a buffer may fail.",
                "The scratch memory of Kexec HandOver, which some kernels turn on by default.",
                "Add kho=off to the kernel's command line, and reboot."})

CAUSE(SMALL_MTU, "small-mtu", .traits = IS_ADVICE,
      .words = {"A fast RoCE port sends packets of 1024 bytes or less, which costs bandwidth.",
                "The netdev was left at an MTU of 1500.",
                "Raise the MTU to 4200 or more on the switches, and then on all hosts."})

CAUSE(NUMA_REMOTE, "numa-remote",
      .words = {"The process may run only on CPUs that are far from every adapter.",
                "A CPU binding from the scheduler or the launcher that ignores where the adapters "
                "are.",
                "Bind it with `numactl --cpunodebind=NODE --membind=NODE`."})

CAUSE(POWER_SAVING, "power-saving",
      .words = {"CPU frequency scaling may add latency and jitter.",
                "The distribution's default governor.",
                "Run `cpupower frequency-set -g performance`."})

CAUSE(ERDMA_SETTING, "erdma-setting",
      .words = {
          "An eRDMA device lacks a setting that HPC jobs need.",
          "The driver was installed with its defaults, or is too old to have the setting.",
          "Read the raw value in the row, and change it with eadm or the module's parameters."})

CAUSE(UET_SETTING, "uet-setting", .traits = IS_HOST_WIDE, .stops = AT(STAGE_OPEN),
      .words = {
          "A setting of the UET library is invalid, differs between hosts, or will disturb a "
          "run.",
          "A typo in a UET_* variable, or fault injection or an XDP program left from an earlier "
          "test.",
          "Give every host the same values with --env NAME=VALUE."})

CAUSE(PORT_CONFLICT, "port-conflict",
      .words = {"The TCP ports that eRDMA's Compat mode takes may be handed to other sockets.",
                "They lie in the range of ephemeral ports, and are not reserved.",
                "Add them to the sysctl net.ipv4.ip_local_reserved_ports."})

CAUSE(DAPL_UNUSABLE, "dapl-unusable",
      .words = {
          "DAPL, which older MPI libraries use, is missing, not configured or not working.",
          "Its packages are not installed, or dat.conf has no entry for the RDMA interface.",
          "Install DAPL and add the entry. If no job uses DAPL, pass --ignore dapl-unusable."})

CAUSE(SITE_CHECK, "site-check", .traits = IS_CATCH_ALL,
      .words = {"One of the site's own checks reported a problem.",
                "Whatever that check tests; its row has the evidence.",
                "Follow the row's fix, or read the program in the checks directory."})

CAUSE(LIBFABRIC_UNUSABLE, "libfabric-unusable",
      .words = {"libfabric cannot be loaded, has no provider for the port, or fails where verbs "
                "works. Under -t that is INFO, unless --engine names libfabric or the job uses it.",
                "A libfabric built without the provider, FI_PROVIDER or FI_VERBS_IFACE naming "
                "another, or queues that FI_UNIVERSE_SIZE makes larger than the device allows.",
                "Run again with --env FI_LOG_LEVEL=warn --debug for the provider's own words, and "
                "see what `fi_info -t FI_EP_RDM` offers."},
      .rules = "The job counts as using libfabric when FI_PROVIDER, I_MPI_OFI_PROVIDER, "
               "OMPI_MCA_mtl or NCCL_NET says so, or when --logs has its lines. A provider that is "
               "named there counts only if it is verbs, efa or cxi. -t then also tries messages of "
               "up to 1 MiB through it, and finds a size limit to the byte.")

CAUSE(UNKNOWN, "unknown", .traits = IS_CATCH_ALL,
      .words = {"Something fails, and the evidence fits no known cause.",
                "A fault of a kind that uetdiag has no test for.",
                "Keep the run with --save, and give the file to the vendor or to this project."})

CAUSE(PEER_SILENT, "peer-silent",
      .words = {"A job's requests got no answer (completion status 12, or a timeout), and nothing "
                "says why.",
                "A dead NIC or link, a peer that died or stalled, a wrong GID index, a filter, a "
                "too-small MTU on the path, or loss under load.",
                "Run the `uetdiag -t` command that the finding gives, which tells these apart."},
      .rules = "From a log, a host is blamed when two or more other hosts name it and the "
               "remaining complaints are few or follow from theirs. It is also blamed when one of "
               "its NICs fails with three or more peers that do not fail with others.\n"
               "A peer that the log knows only by its address is named by that address, and -H "
               "NAME=ADDRESS gives it its name. One that is known only by a LID or a link-local "
               "GID is in `details.peer`.\n"
               "One host's complaint about another is not placed, and neither is a silence that "
               "all hosts share, as behind a dead switch.\n"
               "Under --job, it means that a connection retries while its sequence numbers stand "
               "still. A port is blamed when several peers fail with it.")

CAUSE(RDMA_UNUSED, "rdma-unused",
      .words = {"The job runs over TCP and not over RDMA, so it works but is slow.",
                "A container without the devices or libraries, a variable such as NCCL_IB_DISABLE "
                "or UCX_TLS, or an MPI whose defaults leave RDMA out.",
                "Run `uetdiag -d` in the job's own environment, and read its variables."},
      .rules = "No host is blamed where most of the job's hosts share it. A library that makes its "
               "queue pairs without the kernel, as DEVX, PSM, Slingshot and UET do, is never given "
               "this cause by --job.")

CAUSE(JOB_STALLED, "job-stalled", .traits = IS_CATCH_ALL,
      .words = {"A running job waits for one of its processes, which is stopped, in "
                "uninterruptible sleep or gone; or for a queue pair that is in error.",
                "A stray SIGSTOP or a debugger, a file system or a GPU that does not answer, or "
                "the OOM killer.",
                "Look at the process that the finding names. The ranks that wait for it are not at "
                "fault."},
      .rules =
          "Where all ranks are stopped, the job is suspended, and that is INFO. Where most hosts "
          "have a rank in uninterruptible sleep, they are only suspects, so look at the file "
          "system that they share.\n"
          "A host that lacks a rank is only a suspect where it has no trace of the job, since -H "
          "may be wrong. One rank that uses no CPU while all the others poll is INFO.\n"
          "A rank counts as stuck in the kernel when one of its threads stays in one "
          "uninterruptible sleep from the first reading to the second, and the rank moves no data.")
