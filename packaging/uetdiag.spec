# The portable agents come from "make agents". A distribution builds everything from source, and
# leaves them out.
%bcond_with portable_agents

# They are for other hosts, so what they need is not needed here.
%global __requires_exclude_from ^%{_libexecdir}/%{name}/

Name:           uetdiag
Version:        0.1.0
Release:        1%{?dist}
Summary:        Health checker and latency and bandwidth matrix for RDMA hosts

%if %{with portable_agents}
# They carry jansson, libnl and libsodium.
License:        BSD-2-Clause AND MIT AND LGPL-2.1-only AND ISC
%else
License:        BSD-2-Clause
%endif
# From "make dist".
Source0:        %{name}-%{version}.tar.gz
%if %{with portable_agents}
Source1:        %{name}-agent-x86_64
Source2:        %{name}-agent-aarch64
Source3:        %{name}-agent-licenses
%endif

BuildRequires:  gcc
BuildRequires:  make
BuildRequires:  uthash-devel
BuildRequires:  pkgconfig(jansson)
BuildRequires:  pkgconfig(libarchive)
BuildRequires:  pkgconfig(libfabric)
BuildRequires:  pkgconfig(libibverbs)
BuildRequires:  pkgconfig(libkmod)
BuildRequires:  pkgconfig(libnl-3.0)
BuildRequires:  pkgconfig(libnl-route-3.0)
BuildRequires:  pkgconfig(libpcap)
BuildRequires:  pkgconfig(librdmacm)
BuildRequires:  pkgconfig(libsodium)
BuildRequires:  pkgconfig(libssh)
BuildRequires:  pkgconfig(ncursesw)
BuildRequires:  pkgconfig(zlib)

# These are opened at run time, where rpm does not see them. The lack of one is reported then.
Requires:       libssh%{?_isa}
Recommends:     kmod-libs%{?_isa}
Recommends:     libarchive%{?_isa}
Recommends:     libibverbs%{?_isa}
Recommends:     libpcap%{?_isa}
Recommends:     librdmacm%{?_isa}
Suggests:       infiniband-diags%{?_isa}
Suggests:       libfabric%{?_isa}
Suggests:       openssh-clients
Suggests:       perftest

%if %{with portable_agents}
Provides:       bundled(jansson) = 2.14
Provides:       bundled(libnl3) = 3.7.0
Provides:       bundled(libsodium) = 1.0.18
%endif

%description
uetdiag checks Ultra Ethernet, RoCE, InfiniBand and iWARP hosts, measures
every pair of them, and names the cause of a failure and the host to blame.
The other hosts need only SSH.

%prep
%autosetup
%if %{with portable_agents}
install -D -m 755 -t build %{SOURCE1} %{SOURCE2} %{SOURCE3}
%endif

%build
%set_build_flags
%make_build

%install
%make_install PREFIX=%{_prefix} BINDIR=%{_bindir} DATADIR=%{_datadir} MANDIR=%{_mandir}
rm %{buildroot}%{_docdir}/%{name}/LICENSE

%check
%{buildroot}%{_bindir}/uetdiag --version | grep -F 'uetdiag %{version}'
%{buildroot}%{_bindir}/uetdiag-agent --version

%files
%license LICENSE
%doc %{_docdir}/%{name}/
%{_bindir}/uetdiag
%{_bindir}/uetdiag-agent
%if %{with portable_agents}
%{_libexecdir}/%{name}/
%endif
%{_datadir}/%{name}/
%dir %{_datadir}/bash-completion
%dir %{_datadir}/bash-completion/completions
%{_datadir}/bash-completion/completions/uetdiag
%{_mandir}/man1/uetdiag.1*

%changelog
* Thu Dec 31 2026 The uetdiag authors - 0.1.0-1
- First package
