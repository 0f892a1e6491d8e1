/* What --explain, the man page and the reference say of an option, beyond its line in --help. */
#include "runner/cli/topics.h"

const struct option_text option_texts[] = {
    {"diagnose", .meaning = "It runs every check but the HPC set, on this host or on each host of "
                            "-H. With -p, the report has both the checks and the matrix."},

    {"diagnoses", .meaning = "--list gives the names. The names of Alibaba's diagnose.py work too, "
                             "with or without quotes."},

    {"hpc-check",
     .meaning = "With this option or --hpc-checks, a host fails if it lacks something that HPC "
                "jobs need. If you run the same check with -D, that is only INFO."},

    {"perftest",
     .meaning = "It measures send_lat, read_lat and write_lat for every ordered pair of hosts, or "
                "ru_pingpong and ru_rma where every host has a usable UET port. When a cell fails, "
                "the checks run too.",
     .rules =
         "It measures one port of each host. Unless --device or -H NAME=ADDRESS names the port, it "
         "chooses among the fabric ports. Where NCCL_IB_HCA, UCX_NET_DEVICES or MC_MS_FILTERS is "
         "set on a host, it chooses among the ports that they select.\n"
         "For each pair it takes the first of these that fits: the port that holds the -H address, "
         "if that reaches the peer; the best rail; ports in one subnet; ports with a route to each "
         "other; on InfiniBand and EFA, the first active port; or, as a guess, the first port with "
         "an address of the peer's family. The best rail is the fastest, and then the one that "
         "works on the most hosts. In JSON, each endpoint's `chosen_by` says which rule applied.\n"
         "Two different kinds of fabric are never paired, and such a cell is SKIP. So is a cell "
         "that a device cannot do, such as atomics on a device without them, or a message above "
         "the port's maximum.\n"
         "Both directions of a pair use the same two ports. If a NIC of one host is dead, the "
         "whole matrix can move to another rail. A host whose fabric ports are all down fails, and "
         "a host that has none is SKIP.\n"
         "A timeout or status 12 fits many causes. The cause of such a cell is given as `unknown`, "
         "and the finding prints a -t command that finds the real one."},

    {"scenario",
     .meaning = "The file is a JSON list of tests, which run one after another. The whole file is "
                "checked before any host is contacted.",
     .rules =
         "Each test needs the key `test`. It may have `name` (unique, up to 80 bytes), `comment`, "
         "`hosts`, `devices`, `sizes`, and `expect` with `latency` and `bandwidth`. It may also "
         "have these options as keys: exclude, gid-index, pattern, sample, seed, duration, "
         "iterations, timeout, repeat, concurrent, cross-rail, bidirectional, verify, events, cm, "
         "qps, depth, post, cpu, tos, sl, pkey, mtu, qp-timeout and retry. A key takes what its "
         "option takes, as a string, a number, a list, or true or false. The keys `size`, `host`, "
         "`device`, `tests` and `expectations` are accepted too.\n"
         "To share keys between tests, make the file an object, such as `{\"duration\": 5, "
         "\"tests\": [...]}`. A test's own key wins over a shared key, and that wins over the "
         "command line.\n"
         "A test without `hosts` runs on the hosts of -H. Without -H, it runs on all hosts that "
         "the other tests name, or else on the Slurm allocation, or else on this host. A bare name "
         "takes the user and the data address that the host is given elsewhere.\n"
         "The options for logging in, the engine, the output and the waivers apply to the whole "
         "run, so they stay on the command line.\n"
         "A fault that shows in several tests is one finding. A finding about figures names its "
         "test in `details.scenario_test`. In JSON, a cell's `workload` is the number of its test, "
         "from 1."},

    {"troubleshoot",
     .meaning = "It tries one kind of traffic after another between the hosts, on every fabric "
                "rail, until it can name the cause. Without -H it tries this host's loopback, "
                "which does not test the cable.",
     .rules = "The steps are: the checks of -d and the comparison of the hosts; a small TCP "
              "exchange; one small send on each of 64 queue pairs; write, read and atomic; RDMA "
              "CM; each DSCP class, on RoCE; messages of 200 bytes and 8 KiB; 64 writes of 8 KiB "
              "in flight; messages of 32 KiB and 1 MiB; 64 writes of 64 KiB in flight; a check of "
              "every byte; registering 128 MiB; latency and bandwidth; and libfabric, where the "
              "hosts have it. The 64 queue pairs come before the sizes, so that one bad ECMP path "
              "is not mistaken for a size limit.\n"
              "Trials first run with an ACK timeout of 67 ms. A failure counts only when it "
              "happens again with four timeouts of 537 ms.\n"
              "With five hosts or more, the pairs are screened first; above eight, the probes of "
              "mesh_lat screen every pair where the devices have datagrams. All steps then run on "
              "one good pair, and on two pairs for each of up to three suspects. A note names any "
              "further suspects. Above eight hosts without datagrams, each host meets only its "
              "four nearest neighbours in -H, so a fault of any other single pair needs -p.\n"
              "The trials use one GID of each port. Its other addresses are listed as not tested, "
              "and --gid-index tries one of them.\n"
              "The steps for a pair end at no-route, rdma-filtered, bad-path, load-limit or a loss "
              "above 3%, because later steps would only fail for the same reason.\n"
              "Where every host has both UET ports and others, the UET ports are tried. Name the "
              "others with --device. Those steps measure neither speed nor loss."},

    {"job",
     .meaning = "It reads each host twice, 2 s apart, and sends no signal and no traffic. "
                "--interval sets another time.",
     .rules =
         "A name matches a program, or a script or module that Python, a shell, torchrun, "
         "deepspeed or accelerate runs. A number is a Slurm job id, such as 48213, 48213.0, "
         "48213_4 or 48213+1. Whatever those processes have started belongs to the job too. "
         "Processes in containers are seen from the host, under the host's pids.\n"
         "Inside a Slurm allocation, a name is looked for on the allocation's nodes. Where no host "
         "has such a process, the verdict is SKIP.\n"
         "A process is a rank if it holds a queue pair, or if its launcher gave it a rank number. "
         "Launchers and a rank's children never fail the job.\n"
         "The checks uverbs, memlock, port-active, gid, counters, dmesg, environment and job-start "
         "run too, and see each host as one of its ranks does. What would only keep a job from "
         "starting is INFO once the job has connected.\n"
         "Above 12 processes, those that are alike share a line of the text. JSON lists them all.\n"
         "--save keeps both readings, but no argument of any process."},

    {"logs",
     .meaning = "It takes files, folders, or `-` for stdin. A file may be UTF-8 or UTF-16, and may "
                "be packed by gzip, bzip2, xz, zstd, lz4, tar or zip, up to three deep. A file "
                "that is cut short is read as far as it goes.",
     .rules = "It knows the errors of NCCL, RCCL, UCX, libfabric, Open MPI, Mooncake, NVSHMEM, "
              "perftest and rdma-core. It also knows what CUDA, ROCm, Slurm and the kernel print "
              "when a rank dies for another reason.\n"
              "Errors that only follow from another are set aside, such as flushed requests, "
              "watchdog timeouts and closed connections. If Slurm cancelled the job before any "
              "error, all later errors are set aside and the verdict is SKIP.\n"
              "A warning that jobs survive is INFO, and so is a crash that no other error follows. "
              "A status is always shown as the verbs number, and a vendor error in hexadecimal, "
              "whatever the library printed.\n"
              "A finding's `details` has `file` and `line`. Where they are known, it also has "
              "`device`, `gid`, `gid_index`, `tos`, `status`, `vendor_err` and `errno`.\n"
              "With -t, it tests up to eight hosts that the log points at, and adds others to make "
              "three. The device, GID index and traffic class come from the log, unless options "
              "give them. Where the log does not name the silent peer and -H has at most 16 hosts, "
              "all of those are tested. Where the log points at no host, all hosts of -H are "
              "tested. Inside a Slurm allocation, it keeps to the allocation's nodes.\n"
              "Lines that say the same are counted and kept once. At most 50,000 different lines "
              "are kept, and 256 of one kind from one host. A packed file is read up to 256 GiB."},

    {"soak",
     .meaning = "The duration is from 1 s to 30 days. Each NIC sends 10 probes of 64 bytes a "
                "second, and a few more while some go unanswered. A probe counts as lost after "
                "--timeout, or after 60 s if that is less.",
     .rules = "It uses the probes of mesh_lat, on every fabric rail. Where the devices have no "
              "datagrams, add -P udp_mesh_lat.\n"
              "An outage is intermittent-loss, unless a link flap, growing errors or a kernel "
              "fault explains it. Flows that always lose while others pass are bad-path. Steady "
              "loss is packet-loss from 10 probes and 0.1%. A NIC that never answers is "
              "peer-silent. Ten times the usual latency is INFO. Hosts that fail at the same "
              "moment are not blamed one by one.\n"
              "An outage of under about 0.3 s counts only as stray loss. A link between routers "
              "that loses only some of its packets is not traced, so use -t for that. A NIC whose "
              "GID index changes in a reboot is not taken up again.\n"
              "Where the neighbour table is too small for all peers, a NIC probes only as many as "
              "fill half of the free entries. Past about 10,000 scattered losses only a sample is "
              "kept, and past 4,000 events the lesser ones are dropped; a note says so.\n"
              "A host is blamed for scattered losses only when it loses three times as much as the "
              "others do.\n"
              "The file of --save is written again every 5 s, or less often where that is slow. "
              "Until the soak ends, it loads as an interrupted run."},

    {"pcap",
     .meaning = "It takes pcap and pcapng files, compressed or not; folders and archives of them; "
                "and `-` for stdin, where Ctrl-C ends the capture and judges it. It needs libpcap.",
     .rules =
         "It reads Ethernet, the output of `tcpdump -i any`, VLAN tags, ERSPAN, GRE and VXLAN. A "
         "snap length of 192 keeps every header, but no CRC.\n"
         "Only the sender's resend flag counts as loss, so gaps, duplicates and requests still in "
         "flight are no fault. It fails from 3 resends and 1 in 1000 requests. Trimming and late "
         "ACKs are INFO. Each file is judged by itself, and the clearest view of a pair stands.\n"
         "The verdict is SKIP with no answered request, with a damaged file, or with more than "
         "1024 troubled flows. Past 16384 flows, a further one is followed only from its first "
         "resend or error."},

    {"fabric",
     .meaning = "It reads each subnet once, from this host or from the first host of -H that is on "
                "it. FILE is the output of ibnetdiscover, compressed or not.",
     .rules = "A link fails when it is slower than nine in ten links of the same hardware and use, "
              "or than it was at --baseline. A link that is only slower than its neighbours is "
              "INFO, and so is a leaf with fewer uplinks than its siblings. Totals of counters are "
              "INFO, and so is a counter that has reached its maximum.\n"
              "Up to 32 links that have counted damaged packets are sent up to 32 more requests "
              "each, to see whether their errors still grow.\n"
              "--ignore takes a switch, a host or a port as its subject, as in "
              "`link-degraded:leaf3`. A switch's port is written `'link-degraded:leaf3 port 9'`.\n"
              "With -p or -t, the fabric is read before and after the traffic. Routes are followed "
              "for base LIDs only, and for one bad link at a time."},

    {"retest",
     .meaning =
         "It takes a file that --save wrote under -d, -p, -t, --soak or a live --fabric. Each "
         "finding that had failed is then FIXED (exit 0), STILL THERE (exit 2) or NOT TESTED (exit "
         "3). A figure that stood out must also be at least 10% better to count as fixed.",
     .rules =
         "It logs in to the hosts that failed. To test traffic, it adds at least one healthy host "
         "of the saved run, and enough to make three. Where a figure stood out, the healthy hosts "
         "outnumber the others. A failed comparison of hosts, and flows that ran at once, take all "
         "their hosts again. With -H, it uses only those hosts.\n"
         "Under -p it measures only the tests and sizes that failed. A soak runs again for as long "
         "as it did. A new fault is reported as in any run.\n"
         "The settings, expectations and waivers are those of the saved run, and --ignore can add "
         "a waiver. A file in format 1 does not say how it measured, so the defaults are used.\n"
         "The launcher, the user, --sudo, --env and --prepare are never taken from the file, so "
         "give them again. If the saved run had --sysroot, --baseline, --history, --pid, "
         "--checks-dir, --bin-dir or --engine-args, uetdiag asks for that option again."},

    {"watch",
     .meaning =
         "On a terminal it shows each port's state, rate, throughput, flaps and errors. Otherwise "
         "it prints a line for each change, or with --json an object. The errors are the growth of "
         "the counters of faults and lost packets since the watch began, without congestion.",
     .rules =
         "The changes are first-seen, port-state, link-flap, link-rate, port-added, port-removed, "
         "counter, kernel-line, host-lost, host-back and reboot. A flap that is shorter than the "
         "interval is seen only where the port or its netdev counts it.\n"
         "A lost host is tried again at least every 10 s, and one that never let uetdiag in at "
         "least every 5 minutes. Under the launchers slurm and mpi, a lost host stays lost.\n"
         "It ends when you press q, after --duration, or when its reader leaves. It exits with 3 "
         "if a host was unreachable at the end, with 2 if any change was a FAIL, and otherwise "
         "with 0."},

    {"inventory",
     .meaning = "Hosts that are alike share one table, and a star marks what differs from most. "
                "CSV, JSON and HTML have a row for each port, with the PCI address, slot, GID "
                "index, GUID and serial numbers too. Cables and serial numbers need --sudo. The "
                "switch port is the one that lldpd has heard.",
     .rules = "It also works with --sysroot and --load. It exits with 0, or with 3 where a host or "
              "an adapter could not be read."},

    {"explain", .meaning =
                    "It takes the name of a check, cause, test, counter or option; a completion "
                    "status, by its number or its text; or `exit` for the exit codes."},

    {"hosts",
     .meaning = "A host is `[user@]name[:port][=data-address]`, and an IPv6 address with a port is "
                "`[fd00::1]:22`. Ranges are written `n[01-16,20]` or `n[1-8/2]`, and two ranges "
                "around `=` are paired. A bare `localhost` needs no login.",
     .rules =
         "`@FILE` reads a list with spaces, commas, semicolons or line ends between the hosts, "
         "where `#` starts a comment. It also reads the host files of Open MPI, MPICH, Intel MPI, "
         "LSF and PBS; the tables of sinfo and bhosts; an Ansible inventory in INI form; and a "
         "spreadsheet with a header row. It follows pdsh's `#include`, and looks for that file "
         "beside the first one. A host that repeats counts once.\n"
         "From Open MPI and MPICH files it takes the user and the port, and from Ansible the "
         "variables ansible_host, ansible_user and ansible_port. From a spreadsheet it takes the "
         "column titled Host, Hostname, Node, Server or Name, or else IP, and those titled User "
         "and Port.\n"
         "In a file, `n1:8` may be a port or MPICH's count of ranks. The number is a port if it is "
         "above 512, is 443, or ends in 22. It is a count if it is below 22, or is a multiple of 4 "
         "up to 128 other than 80. Any other number is refused. `n1 port=8` always gives a port.\n"
         "A line that may mean two things is refused, such as a name beside an address, or a "
         "second word like `rack1` in a file with no header. So are groups and exclusions, which "
         "`nodeset -f` can expand first. For a YAML inventory, use the output of `ansible all "
         "--list-hosts` without its first line."},

    {"launcher",
     .meaning = "The launcher starts the agent on each host. A host is given up after 10 s without "
                "a TCP connection, or when its agent is silent for 10 s.",
     .rules =
         "libssh honours Host, Match, Include, HostName, Port, User, IdentityFile, IdentityAgent, "
         "ProxyCommand, ProxyJump and RevokedHostKeys in the SSH configuration. It ignores "
         "ControlMaster, HostKeyAlias, PKCS11Provider and host certificates, and before version "
         "0.11 also CertificateFile. It asks once for a key's passphrase, but a jump host's key "
         "must be in ssh-agent. RevokedHostKeys needs OpenSSH's ssh and ssh-keygen on this "
         "machine, and a host is refused when that file cannot be read.\n"
         "ssh honours all of the SSH configuration, except that uetdiag sets BatchMode and "
         "ConnectTimeout, and turns off forwardings, the terminal and RemoteCommand. It never "
         "prompts.\n"
         "libssh, ssh and exec start 64 logins at a time, and copy the agent to 16 hosts at a "
         "time. When an sshd is over its MaxStartups, libssh and ssh slow down and try again, up "
         "to 8 times or for 12 s. A host takes up to 6 open files, and a run that the hard limit "
         "cannot hold is refused.\n"
         "slurm runs one unbound task on each node, in a step that overlaps the job's other steps. "
         "Inside an allocation, it gets the job's CPUs and GPUs; if Slurm refuses the GPUs, set "
         "SLURM_GPUS_PER_NODE where a test needs them. Outside one, it takes idle CPUs and no GPU, "
         "in SLURM_PARTITION or any partition that has all the nodes, and waits 20 s for busy "
         "nodes. A prolog or an epilog does not count as an allocation. Hosts go by Slurm's node "
         "names. The agents start in your working directory with your environment, and srun reads "
         "its usual variables, such as SLURM_ACCOUNT.\n"
         "slurm leaves out a node that is down, and outside an allocation also one that is "
         "drained. Reach such a node by SSH. Inside an allocation, the default becomes libssh "
         "again when -H names another host, a user or a port, or when an SSH option is given.\n"
         "mpi runs the mpirun of Open MPI 4 or 5 with one rank on each host. It adds "
         "--allow-run-as-root for root. Both slurm and mpi start again without any host that they "
         "could not reach. When srun or mpirun fails as a whole, uetdiag prints its message, exits "
         "with 3 and blames no host.\n"
         "exec runs its template as a shell command for each host, with the name in place of each "
         "`{host}` and ` /bin/sh` appended. The command must pass stdin and stdout through "
         "unchanged, so it must not ask for a terminal."},

    {"listen",
     .meaning =
         "By default, uetdiag listens on a free port of the address that routes to the hosts. The "
         "listener closes when every host has called, or after 30 s in which none has."},

    {"key-file", .meaning = "Only this key is offered, with `FILE-cert.pub` where that exists."},

    {"accept-new", .meaning = "The key is added to `known_hosts`. A key that has changed, or is "
                              "revoked, is always refused."},

    {"allow-unreachable", .meaning = "Such a host then does not make the exit code 3. If no host "
                                     "answers at all, the verdict is SKIP."},

    {"env",
     .meaning =
         "It reaches the agent, the programs that the agent runs and the stages of --prepare. No "
         "shell reads the value, so `$PATH` in it is only text. The agent takes it on after the "
         "stages have run, so LD_LIBRARY_PATH can name what they build."},

    {"agent",
     .meaning = "Where a host has this file, it is run as it is, and is not verified. Elsewhere "
                "the file is copied from this host.",
     .rules = "A relative path does not start from --workdir, because the agent starts first."},

    {"workdir",
     .meaning = "The directory must exist. A relative path starts from the login directory, and a "
                "quoted `'~/src'` from each host's own home. Relative paths in --prepare, --kmod, "
                "--bin-dir, --checks-dir and LD_LIBRARY_PATH then start from it."},

    {"sudo",
     .meaning = "It runs `sudo -n` with no terminal, and does nothing where the login is root's. A "
                "host where sudo wants a password, or does not answer in 20 s, is left out with "
                "the finding sudo-refused.",
     .rules = "sudo drops the login's own variables, and the checks then judge root's limits and "
              "permissions. To judge a user's, leave --sudo out or add --pid."},

    {"prepare",
     .meaning =
         "Each stage runs as the login user under `/bin/sh -c`, with no input, no terminal and no "
         "time limit. A stage starts when the one before it has succeeded on every host.",
     .rules = "Its output is shown only when it fails: the last 14 lines in the finding, and the "
              "last 200 of the first failed host on stderr. Stages that still run then get "
              "SIGTERM, and SIGKILL 2 s later.\n"
              "Whatever a stage leaves running in its process group is killed when it ends, so "
              "start a daemon with `setsid`. uetdiag cannot end what a stage starts through sudo.\n"
              "-d leaves out the stages of a configuration file that names -p, -P or -t.\n"
              "Hosts that share their working directory, as over NFS, take turns at each stage in "
              "the order of -H. Name a shared source tree with --workdir, because uetdiag does not "
              "know which directories a command uses.\n"
              "--prepare on the command line replaces all the stages of a configuration file. "
              "--ignore cannot waive a stage that fails."},

    {"ensure-device",
     .meaning = "Where the device exists, it does nothing and needs no privilege. Elsewhere it "
                "loads the driver, ib_uverbs and rdma_ucm, and adds the device. None of this lasts "
                "beyond a reboot, and it configures no interface.",
     .rules = "With no mode, it only makes the device. -p and -t use that device, unless --device "
              "names another.\n"
              "It changes nothing where the interface is missing, is a VLAN (for rxe and uprot) or "
              "already has such a device, or where the name belongs to another device."},

    {"link-type",
     .meaning = "rxe is soft-RoCE. siw is soft-iWARP, which Debian's kernel leaves out. uprot is "
                "the Ultra Ethernet reference stack, which is built out of tree."},

    {"kmod", .meaning = "The modules that it depends on are loaded first. When another build of it "
                        "is already loaded, the report says so; add --reload to replace that."},

    {"reload", .meaning = "It is refused while a process has the device open, or the module has "
                          "other devices or users."},

    {"device",
     .meaning = "A port that is named counts as a fabric port, whatever its role. `all` means "
                "every fabric port, and the glob `'*'` takes in management ports too. A host that "
                "-H gives as NAME=ADDRESS takes part with that one port.",
     .rules = "With several ports on a host, each is a rail. NICs are paired by a subnet that "
              "several hosts are in, or else by PCI order, and never by their names. Between hosts "
              "with unequal numbers of NICs, equal PCI addresses go together. Rails are numbered "
              "from 1, in the PCI order of the first host that has the most NICs.\n"
              "Rails run at once, as far as a host has a CPU for each. Two ports of one card take "
              "turns, since they would share its bandwidth.\n"
              "A NIC that is down fails where its rail is in use. A port that is unusable on every "
              "host, or a host with no NIC on a rail, gives only a note. A NIC with no partner has "
              "only its loopback measured.\n"
              "A finding's `hosts` has only host names. Its `details.nics` names the NICs, and "
              "`details` has `device`, `port` and `rail` where all those NICs agree."},

    {"gid-index",
     .meaning = "By default each host uses its own index for the data address. It prefers RoCE v2 "
                "to v1 and IPv4 to IPv6, and takes a link-local GID only when you name it."},

    {"expect",
     .meaning =
         "ports=8 asks for at least that many active fabric ports. rate=400 asks for that rate in "
         "Gb/s as sysfs gives it, so 4X QDR is 40. With both, a slower ninth port is only INFO. "
         "Both count only fabric ports. mtu=9000 asks for exactly that MTU on each fabric port's "
         "netdev. `firmware=28.39.*` takes a glob, or several with `|` between them.",
     .rules =
         "latency=5 fails a cell whose median is above 5 us, and bandwidth=380 a cell under 380 "
         "Gb/s. In a sweep they apply to the smallest and the largest size. A loopback's bandwidth "
         "counts only where there is no other cell.\n"
         "Pairs that run side by side can slow each other, so up to 96 cells that miss are "
         "measured again alone, and that figure is judged. A miss that was not measured again "
         "fails if its host missed alone twice and never met the figure, or if no cell like it met "
         "the figure alone. Otherwise it is INFO, and --parallel 1 measures every cell alone.\n"
         "A key on the command line that the run did not judge makes the verdict SKIP. A key in "
         "the configuration file is only listed as not tested."},

    {"ignore",
     .meaning = "The subject is a host, a device, or whatever else a row names. It takes globs, "
                "and a device covers its ports.",
     .rules = "A waiver covers what it names, and what is certain to follow from that, such as the "
              "cells of a port that is down. Any other fault still fails, and so do --expect and "
              "--baseline.\n"
              "For a fault between two hosts, the subjects must name both. Between groups, they "
              "must name the hosts of all the groups but one."},

    {"baseline",
     .meaning = "The report lists the findings that are new or have recovered, the hosts, ports "
                "and settings that changed, and the figures that moved. A device, port or rate "
                "that was lost fails, and so does a fault counter that grew.",
     .rules = "Hosts are matched by their names in -H, or else by their own hostnames. Cells are "
              "matched by test, size and ports. They are not compared where the runs differ in "
              "--engine, --qps, --depth, --bidirectional, --verify, --events, --post or --mtu, nor "
              "where flows ran at once. If nothing can be compared, the verdict is SKIP.\n"
              "A figure fails when it is worse than --tolerance allows, is beyond the noise of its "
              "table, and is still worse when it is measured again alone. So a whole host fails at "
              "10%, and a single path at about 20% where figures vary by 3% between runs. With "
              "--repeat, the ranges of the two runs must not overlap. Up to six cells of a host, "
              "and 96 in all, are measured again.\n"
              "Between two saved runs nothing can be measured again, so the host's other cells, or "
              "the path's other direction, must agree."},

    {"history",
     .meaning =
         "Each run is kept there as --save would keep it, under a name with its date, mode and "
         "verdict. uetdiag never deletes or replaces a file there, and you may delete any.",
     .rules = "Figures are compared with the first run that passed, so that a small loss each "
              "night adds up. If the last run that passed was better by more than the tolerance, "
              "they are compared with that run. To accept lower figures, start a new folder. While "
              "no run has passed, the first run stands in. The very first run has nothing to "
              "compare with, which does not make it SKIP.\n"
              "Devices, ports and rates are compared with the last run that passed. To accept a "
              "missing device or port, or a lower rate, run once with --ignore for its cause. "
              "Fault counters are compared with the last run, so one flap fails one night.\n"
              "A run is compared only with runs of its own mode that have at least half of its "
              "hosts. Runs that were interrupted, damaged or SKIP are passed over. Runs are chosen "
              "by their file names, so a file that you rename is passed over too."},

    {"tolerance",
     .meaning =
         "Figures of TCP and of software devices follow the CPU's load. Without this option they "
         "are listed when they are 1.75 times worse, and fail only when they are 10 times worse."},

    {"pid", .meaning = "It also judges that process's device nodes, its nccl.conf and ucx.conf, "
                       "and its network namespace. Entering the namespace takes root. With `rdma "
                       "system set netns exclusive`, run uetdiag inside the container instead."},

    {"sysroot",
     .meaning = "It takes folders, tar archives with any compression, and zip archives. A host's "
                "root is the folder that holds `sys`, `proc` or `sos_commands`, under up to eight "
                "leading folders. Archives inside an archive are not opened, so unpack the outer "
                "one first. Two hosts with one name become `n7#1` and `n7#2`.",
     .rules =
         "sos does not copy `/sys/class/infiniband`, so in a sosreport the ports come from the "
         "output of ibv_devinfo, ibstat or ibstatus. It also reads the output of perfquery, lspci, "
         "ip, ethtool, lsmod, sysctl and dmesg, as sos 3.2 to 4.12 name them. It has no P_Keys, "
         "RoCE counters, PCIe error counts or device nodes. A sosreport that shows no port at all "
         "gets the verdict SKIP. Where nothing tells which PCI function a device has, pcie-link is "
         "SKIP.\n"
         "Neither kind of copy has the PFC settings, the switch neighbour or a job's own limits. "
         "This machine's libraries, environment and site checks are not used.\n"
         "In a copy of `/sys` and `/proc`, any part may be missing. Keep the kernel log as `dmesg "
         "-x` prints it, because the other forms do not show a line's age or its writer.\n"
         "To see what changed between two copies of a host, save the run on the first, and give it "
         "as --baseline or --retest to the second.\n"
         "Only the files that uetdiag reads are unpacked, into a private folder under TMPDIR that "
         "is removed at the end. No member lands outside that folder, and nothing outside a root "
         "is read. libarchive does not verify gzip's checksum, so use `gzip -t` for that."},

    {"load",
     .meaning =
         "It needs no device and no host. It judges the saved facts afresh, by the options that "
         "the run had. -d, -D, --device, --expect and --ignore can replace or add to those. The "
         "time, version and command in the report stay those of the original run."},

    {"message-size",
     .meaning =
         "The default is 2 bytes for latency and 65536 for bandwidth. `k` and `M` are powers of "
         "1024. `64,128` is two sizes, and `4,096` is refused because it could be one."},

    {"iterations", .meaning = "With --duration too, a cell ends at whichever comes first. With "
                              "several queue pairs, it counts the messages of all of them."},

    {"timeout", .meaning = "One message that takes longer than this cannot be told from a hang.",
     .rules = "An outside program is killed when it does not listen, or its port receives no "
              "traffic, for this long plus 3 s. Raise it where setting up a GPU takes longer than "
              "that. It is also killed when its whole run outlasts that plus a hundredth of this "
              "time for each iteration. Where the kernel sees none of the traffic, as under a VPP "
              "shim, set it above the length of a run."},

    {"pattern",
     .meaning = "With `-H a b c d`, pairwise has the flows a to b and c to d. ring has a to b, b "
                "to c, c to d and d to a. bisection has a to c and b to d. one-to-many has a to "
                "each of the others, and many-to-one has each of the others to a.",
     .rules =
         "The flows of ring, bisection, one-to-many and many-to-one always run at once. Of an odd "
         "number of hosts, pairwise and bisection leave out the last. A ring closes over a host "
         "that cannot be reached, while the other patterns drop its flows.\n"
         "A figure that was measured under contention never blames a host. Up to 24 flows that "
         "look wrong are measured again alone. If they stay wrong, their ends are measured against "
         "the two soundest hosts, and those cells are marked `follow_up`.\n"
         "--expect applies to each flow, and a flow that misses it among the others fails with no "
         "host blamed. A hub that slows all its flows alike shows only against --expect."},

    {"concurrent",
     .meaning = "No flow sends until all are connected, so the hosts' clocks need not agree. The "
                "report says so when all flows overlapped for less than half of the time. "
                "Loopbacks are left out.",
     .rules = "A host carries at most 250 flows at once. Where a machine has more ends of flows "
              "than CPUs, they sleep on completion events. The engines perftest and uet cannot run "
              "flows at once.\n"
              "The totals add rates only where the flows ran at once, and otherwise give bytes. "
              "With -i, quick flows end early, so use --duration to keep them all running."},

    {"sample",
     .meaning = "In each round, every host is in one pair, with a new peer. Take two rounds or "
                "more, so that each host is both requester and responder. A bad path is found only "
                "if it is drawn. Each run draws anew and prints its seed, which --seed takes."},

    {"cross-rail", .meaning = "It implies --device all. With R rails there are R times as many "
                              "cells, and each cell between rails that are not joined waits for a "
                              "timeout. `-P send_lat --timeout 1 --pattern ring` keeps it short."},

    {"dry-run", .meaning = "It contacts no host, so it takes the number of rails from --device or "
                           "from --expect ports=. With neither, it counts one rail."},

    {"qps", .meaning = "The default is 1."},

    {"depth",
     .meaning = "By default a test keeps up to 128 messages in flight, but no more than the path "
                "has moved in 250 ms. Give --depth where the round trip itself is near 250 ms.",
     .rules = "The device may allow fewer than you ask for; mlx5 allows about 8000. In JSON, each "
              "cell's `method` says what was really used."},

    {"verify", .meaning = "The receiver checks each byte, and a failure gives the offset and both "
                          "bytes. The figures are lower, because the check is inside the timed "
                          "loop and at most 8 messages are in flight."},

    {"cm", .meaning = "RDMA CM chooses the service level and the MTU itself, so with --sl or --mtu "
                      "the cell is SKIP."},

    {"tos", .meaning = "It applies to both ends, and to TCP too. The default is NCCL_IB_TC or "
                       "UCX_IB_TRAFFIC_CLASS, or else 0."},

    {"pkey", .meaning = "Give the key, and not its index. By default a pair uses a key that both "
                        "ports hold, and that one holds as a full member."},

    {"qp-timeout",
     .meaning =
         "The default is 14 (67 ms), or 16 (268 ms) for bandwidth and for messages over 4 KiB."},

    {"retry", .meaning = "The default is 6, because soft-RoCE takes 7 to mean for ever."},

    {"engine",
     .meaning = "verbs is uetdiag's own. uet runs the hosts' ibv_ru_pingpong and ibv_ru_rma, and "
                "perftest runs their ib_send_lat, ib_write_bw and the like.",
     .rules = "libfabric uses reliable datagram endpoints, and sets FI_UNIVERSE_SIZE=2 unless that "
              "is set. It refuses the options for queue pairs and paths, such as --qps, --tos and "
              "--mtu. On InfiniBand it needs IPoIB, and on Slingshot it tests one NIC of each "
              "host. A Slingshot login with no CXI service is SKIP. On EFA it turns shared memory "
              "off, so that a loopback crosses the NIC. Slingshot's link rate is not read, so its "
              "cells are judged by the wide limits of software devices. The targets of reads and "
              "writes poll, so both ends use a CPU.\n"
              "perftest runs 1000 iterations for latency and 1 s for bandwidth. It uses SRD on EFA "
              "and RDMA CM on iWARP. The two ends meet on the first free TCP port from 18515, and "
              "hosts with different versions of it are not measured. Its loopback is two "
              "processes, so on a host with one CPU it measures the scheduler. With --duration, a "
              "latency test gives only a mean.\n"
              "With perftest, --verify, --retry and --post are refused. A cell is SKIP with a GID "
              "index above 64 or a depth above 15000, and where RDMA CM must bind its source and "
              "perftest is older than 23.07.\n"
              "With uet, loopback is SKIP, so it needs two hosts. The programs are looked for on "
              "PATH, which sudo replaces, so give --bin-dir with --sudo. Outside programs do not "
              "report stalls."},

    {"provider",
     .meaning = "It implies --engine libfabric. The default is `verbs;ofi_rxm` on InfiniBand, RoCE "
                "and iWARP, `efa` on EFA, and `cxi` on Slingshot. On UET it is any provider whose "
                "domain has the name of the device or its netdev."},

    {"engine-args",
     .meaning = "The text is split at spaces outside quotes, and no shell reads it. Both ends get "
                "the words. An option there replaces the one that uetdiag would pass, unless it "
                "would change what the table means; such an option is refused."},

    {"format",
     .meaning = "HTML is one file with no script, and it loads nothing. It has the findings, heat "
                "maps, histograms, plots of a sweep, and the checks.",
     .rules = "CSV follows RFC 4180, with a header. It has a record for each check under -d, for "
              "each cell under -p, for each episode under --soak, and for each finding under -t "
              "and --job. A figure that was not measured is an empty field. New columns are "
              "appended, and none is renamed. Lines of evidence are joined with ` | `, and an "
              "apostrophe goes before text that a spreadsheet would take for a formula.\n"
              "A check's columns are host, check, subject, result, summary, cause, evidence, fix "
              "and waived. A finding's are cause, result, hosts, summary, evidence, fix and "
              "waived. A cell's begin with test, size and result, and go on with both endpoints, "
              "the figures and the error. Each record also has run_started and version. Only the "
              "first record has `command`, and only one record of each blamed host has `blamed`. "
              "Read the columns by their names.\n"
              "Prometheus metrics begin with `uetdiag_`, and each has a HELP line and the label "
              "`mode`. What was not measured has no series."},

    {"quiet", .meaning =
                  "The line starts with `PASS:`, `FAIL:`, `SKIP:` or `INTERRUPTED:`. Warnings and "
                  "errors still go to stderr. After bad usage, stdout is empty."},

    {"failed-hosts",
     .meaning =
         "It prints the hosts on which a FAIL finding is placed, and nothing where there are none. "
         "Where a host could not be used and is not blamed, the reason goes to stderr. So take an "
         "empty list with exit code 3 as a run that went wrong. With `=suspected` it adds the "
         "hosts of findings that are not placed. Some of those are healthy, so do not drain them."},

    {"interactive",
     .meaning = "Press `?` there for the keys. The keys that measure again log in afresh, and do "
                "not repeat --prepare or --ensure-device. With --load nothing logs in, and those "
                "keys print the command to type.",
     .rules = "The key `q` prints the usual report, and exits with its code. The result of the key "
              "`t` joins the findings, but does not change the verdict. The file of --save is "
              "written before the console opens, and again at the end if anything changed.\n"
              "NO_COLOR turns colour off, and outside a UTF-8 locale everything is ASCII. Without "
              "a terminal, or with TERM=dumb, it warns and prints the report."},

    {"output",
     .meaning = "A name that ends in `.html`, `.json`, `.csv` or `.prom` chooses that format, "
                "unless an option names another.",
     .rules = "-o and --save write a new file, and replace the earlier one only when the new one "
              "is whole. The file keeps its owner, group, mode and ACL. When you write to another "
              "user's file, the finished text is copied into it, so a reader may see only a part "
              "of it. A run that is stopped before any host answers replaces nothing.\n"
              "Neither may name a file that the run reads, by any path or link. The one exception "
              "is `--baseline FILE --save FILE`."},

    {"save",
     .meaning =
         "The file is the JSON report plus the key `saved`, which holds every fact, observation "
         "and setting. Every later release opens it. An earlier release may not, so upgrade the "
         "machine that loads it. `saved.format` is 2, or 3 where the run has a mesh.",
     .rules = "It has each endpoint once, in `endpoints`. A cell's `from` and `to` keep `host`, "
              "`device`, `port` and `gid_index`, and their `endpoint` is an index into that list. "
              "A mesh's cells are packed, and are not in `cells`. `uetdiag --load FILE --json` "
              "gives the endpoints and the cells in their usual form."},

    {"redact",
     .meaning = "Hosts, domains, users, switches, serial numbers, IP and MAC addresses, GUIDs and "
                "GIDs get aliases, in every format and in the file of --save. Addresses that "
                "shared a subnet still do. Versions, models, the names of devices and switch "
                "ports, and the rest of a path stay.",
     .rules = "The aliases come from a random key, which the first --redact writes to "
              "`~/.local/state/uetdiag/redact.key`, or under XDG_STATE_HOME where that is set. "
              "Without the key, nobody can check a guess against an alias. Copy it to other "
              "machines that should give the same aliases. With the same key, a name has the same "
              "alias in every run, so redacted runs can be compared. Hosts keep their order in "
              "`saved.hosts`, which tells who is who.\n"
              "A name is replaced only where it is a whole word, so `n1` is replaced in `n1-ib0` "
              "and not in `n10`. A host or user that is no part of the run is recognised only by "
              "its surroundings, such as `USER@HOST`. Errors on stderr and --debug have the real "
              "names. A redacted run cannot be given to --retest."},

    {"config",
     .meaning =
         "Each line is `long-name = value`. A switch stands alone, or takes `yes` or `no`. Write "
         "one `prepare` or `env` on each line. `#` starts a comment, except between quotes.",
     .rules =
         "An option or a mode on the command line replaces the file's. The exceptions are --ignore "
         "and --exclude, which add to the file's lists, and --expect and --env, which replace only "
         "the keys that they name. `--config /dev/null` leaves the default file out.\n"
         "The command that a report shows lacks the options that came from the file."},

    {"debug", .meaning = "It withholds no secret, so read it before you send it to anyone."},
};

const size_t option_text_count = ARRAY_SIZE(option_texts);
