# The portable agents, installing, and the packages.

AGENT_MACHINES ?= x86_64 aarch64
PORTABLE_AGENTS = $(AGENT_MACHINES:%=$(BUILD)/uetdiag-agent-%)
PORTABLE_BUILDS = $(AGENT_MACHINES:%=$(BUILD)/portable/%/uetdiag-agent)
AGENT_LICENSES = $(BUILD)/uetdiag-agent-licenses
AGENT_PACKAGES = $(sort $(foreach need,$(AGENT_NEEDS),$(lastword $(subst :, ,$(need)))))
PACKAGE_DIR ?= $(or $(DEB_DIR),$(BUILD))
ARCHIVE = $(PACKAGE_DIR)/uetdiag-$(VERSION).tar.gz

.PHONY: agents portable-builds package-agents install uninstall deb rpm dist
agents: $(PORTABLE_AGENTS) $(AGENT_LICENSES)
portable-builds: $(PORTABLE_BUILDS)

# uetdiag prefers them, so those that were built here are kept as new as it is.
all: $(foreach machine,$(AGENT_MACHINES),$(and $(wildcard $(BUILD)/portable/$(machine)), \
	$(wildcard $(BUILD)/uetdiag-agent-$(machine))))

$(PORTABLE_AGENTS): $(BUILD)/uetdiag-agent-%: $(BUILD)/portable/%/uetdiag-agent
	install -m 755 $< $@

$(AGENT_LICENSES): $(firstword $(PORTABLE_BUILDS))
	install -m 644 $(<D)/licenses $@

$(PORTABLE_BUILDS): $(BUILD)/portable/%/uetdiag-agent: FORCE | $(filter setup,$(MAKECMDGOALS))
	+@packaging/portable-agent $* $(@D) $(AGENT_PACKAGES)

# Where they cannot be built, a package takes those that were copied into $(BUILD), or does without.
package-agents: all
	@if [ -z '$(AGENT_MACHINES)' ]; then :; \
	elif lack=$$(printf '%s\n' $(AGENT_MACHINES) | xargs -n 1 packaging/portable-agent 2>&1); then \
		$(MAKE) -s agents; \
	elif ! ls $(PORTABLE_AGENTS) $(AGENT_LICENSES) >/dev/null 2>&1; then \
		echo "The package will lack the portable agents." >&2; echo "$$lack" | uniq >&2; \
	fi

# uetdiag looks there, from its own directory.
AGENT_DIR = $(DESTDIR)$(BINDIR)/../libexec/uetdiag
SHARED_DIR = $(DESTDIR)$(DATADIR)/uetdiag
DOC_DIR = $(DESTDIR)$(DATADIR)/doc/uetdiag
MAN_PAGE = $(DESTDIR)$(MANDIR)/man1/uetdiag.1
COMPLETION = $(DESTDIR)$(DATADIR)/bash-completion/completions/uetdiag

install: all $(filter agents,$(MAKECMDGOALS))
	install -D -m 755 -t "$(DESTDIR)$(BINDIR)" $(BUILD)/uetdiag $(BUILD)/uetdiag-agent
	rm -rf "$(AGENT_DIR)"
	for file in $(PORTABLE_AGENTS); do \
		[ ! -e $$file ] || install -D -m 755 -t "$(AGENT_DIR)" $$file || exit; \
	done
	install -D -m 644 $(BUILD)/uetdiag.1 "$(MAN_PAGE)"
	install -D -m 644 $(BUILD)/completion.bash "$(COMPLETION)"
	install -D -m 644 -t "$(SHARED_DIR)" docs/report.schema.json
	install -D -m 755 -t "$(SHARED_DIR)" contrib/capture-tree contrib/run-uet-rdma-test.sh
	install -D -m 644 -t "$(SHARED_DIR)/systemd" contrib/systemd/*
	install -D -m 644 -t "$(SHARED_DIR)/prometheus" contrib/prometheus/*
	install -D -m 755 -t "$(SHARED_DIR)/slurm" contrib/slurm/*
	install -D -m 755 -t "$(SHARED_DIR)/nagios" contrib/nagios/*
	install -D -m 644 -t "$(SHARED_DIR)/kubernetes" contrib/kubernetes/*
	install -D -m 644 -t "$(DOC_DIR)" README.md CHANGELOG.md LICENSE
	[ ! -e $(AGENT_LICENSES) ] || install -m 644 -t "$(DOC_DIR)" $(AGENT_LICENSES)
	install -D -m 644 -t "$(DOC_DIR)/docs" docs/*.*
	install -D -m 644 -t "$(DOC_DIR)/docs/images" docs/images/*
	for file in $$(find examples -type f); do \
		install -D -m $$([ -x $$file ] && echo 755 || echo 644) $$file "$(DOC_DIR)/$$file" || exit; \
	done

uninstall:
	rm -f "$(DESTDIR)$(BINDIR)/uetdiag" "$(DESTDIR)$(BINDIR)/uetdiag-agent" "$(MAN_PAGE)" "$(COMPLETION)"
	rm -rf "$(AGENT_DIR)" "$(SHARED_DIR)" "$(DOC_DIR)"

DEB_ROOT = $(abspath $(PACKAGE_DIR))/deb-root

deb: package-agents
	@rm -rf "$(DEB_ROOT)"
	@$(MAKE) -s install DESTDIR="$(DEB_ROOT)" PREFIX=/usr
	@packaging/make-deb "$(DEB_ROOT)" $(VERSION) "$(PACKAGE_DIR)"
	@rm -rf "$(DEB_ROOT)"

rpm: dist package-agents
	@packaging/make-rpm "$(ARCHIVE)" "$(PACKAGE_DIR)" $(PORTABLE_AGENTS) $(AGENT_LICENSES)

dist: $(BUILD)/commit
	@packaging/make-dist "$(ARCHIVE)" $<
