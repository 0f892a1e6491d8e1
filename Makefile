VERSION := 0.1.0

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man
BUILD ?= build
PKG_CONFIG ?= pkg-config

CFLAGS ?= -O2 -g
# A newer compiler's new warning should not stop a user's build; `make lint` adds -Werror.
WARNINGS := -Wall -Wextra -Wconversion -Wshadow -Wformat=2 -Wstrict-prototypes \
	-Wmissing-prototypes -Wvla $(WERROR)

# pkg-config name : Debian package. The agent opens the verbs libraries and libkmod at run time,
# so it needs only their headers. `make setup` and `make agents` take their packages from here.
AGENT_NEEDS := jansson:libjansson-dev libibverbs:libibverbs-dev librdmacm:librdmacm-dev \
	libkmod:libkmod-dev libnl-3.0:libnl-3-dev libnl-route-3.0:libnl-route-3-dev \
	libsodium:libsodium-dev
COORDINATOR_NEEDS := jansson:libjansson-dev ncursesw:libncurses-dev
# Opened only for a login or an archive, so that no other run waits for them and all that they bring.
COORDINATOR_OPENS := libssh:libssh-dev libarchive:libarchive-dev \
	zlib:zlib1g-dev libpcap:libpcap0.8-dev

library_names = $(foreach need,$(1),$(firstword $(subst :, ,$(need))))
pkg = $(shell $(PKG_CONFIG) --silence-errors $(1) 2>/dev/null)
# The agent is copied to other hosts, so it carries its libraries where an archive exists.
archive_or_shared = $(firstword \
	$(wildcard $(call pkg,--variable=libdir $(1))/lib$(2).a) \
	$(filter /%,$(shell $(CC) -print-file-name=lib$(2).a 2>/dev/null)) -l$(2))

# Asked at the first use, which in `make setup all` comes after the libraries are installed.
once = $(eval $(1) := $$(2))$(2)

ALL_NEEDS = $(sort $(AGENT_NEEDS) $(COORDINATOR_NEEDS) $(COORDINATOR_OPENS))
LIBRARY_CFLAGS = $(call once,LIBRARY_CFLAGS,$(patsubst -I%,-isystem %,$(filter -I%, \
	$(foreach name,$(call library_names,$(ALL_NEEDS)),$(call pkg,--cflags $(name))))))
ALL_CPPFLAGS = -I. -D_GNU_SOURCE -DUETDIAG_VERSION='"$(VERSION)"' $(LIBRARY_CFLAGS) $(CPPFLAGS)
ALL_CFLAGS = -std=gnu11 $(WARNINGS) $(CFLAGS)
SODIUM = $(call archive_or_shared,libsodium,sodium)
COORDINATOR_LIBS = $(call pkg,--libs $(call library_names,$(COORDINATOR_NEEDS))) $(SODIUM) \
	-ldl -lm -pthread
AGENT_LIBS = $(call archive_or_shared,jansson,jansson) \
	$(call archive_or_shared,libnl-route-3.0,nl-route-3) \
	$(call archive_or_shared,libnl-3.0,nl-3) $(SODIUM) -ldl -lrt -lm -pthread

sources = $(sort $(shell find $(1) -name '*.c' 2>/dev/null))
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))
CORE_SOURCES := $(call sources,core/base core/model)
AGENT_SOURCES := $(call sources,core/host checks/collect perf/probe runner/agent)
COORDINATOR_SOURCES := $(filter-out $(AGENT_SOURCES),$(call sources,core/report checks perf diagnose runner ui))
SOURCES := $(CORE_SOURCES) $(AGENT_SOURCES) $(COORDINATOR_SOURCES)
TOOL_SOURCES := packaging/fill_template.c
FILLED := $(BUILD)/uetdiag.1 $(BUILD)/completion.bash

.DELETE_ON_ERROR:
.PHONY: all agent install uninstall deb clean agent-libraries coordinator-libraries
all: $(BUILD)/uetdiag $(BUILD)/uetdiag-agent $(FILLED)
agent: $(BUILD)/uetdiag-agent

$(BUILD)/uetdiag: $(call objects,$(COORDINATOR_SOURCES) $(CORE_SOURCES))
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(COORDINATOR_LIBS)

# Every host hashes its copy before each use, so the debugging sections are compressed.
$(BUILD)/uetdiag-agent: $(call objects,$(AGENT_SOURCES) $(CORE_SOURCES))
	$(CC) $(CFLAGS) -gz $(LDFLAGS) -o $@ $^ $(AGENT_LIBS)

$(BUILD)/fill_template: $(call objects,$(TOOL_SOURCES) $(CORE_SOURCES) \
		$(filter-out runner/main.c,$(COORDINATOR_SOURCES)))
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(COORDINATOR_LIBS)

$(FILLED): $(BUILD)/%: packaging/% $(BUILD)/fill_template
	$(BUILD)/fill_template <$< >$@

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

$(call objects,$(AGENT_SOURCES) $(CORE_SOURCES)): | agent-libraries
$(call objects,$(COORDINATOR_SOURCES) $(TOOL_SOURCES)): | coordinator-libraries

agent-libraries: NEEDS = $(AGENT_NEEDS)
coordinator-libraries: NEEDS = $(COORDINATOR_NEEDS) $(COORDINATOR_OPENS)
agent-libraries coordinator-libraries: | $(filter setup,$(MAKECMDGOALS))
	@command -v $(PKG_CONFIG) >/dev/null || \
		{ echo "missing $(PKG_CONFIG): install the package pkg-config" >&2; exit 1; }
	@status=0; for need in $(NEEDS); do $(PKG_CONFIG) --exists "$${need%:*}" || { status=1; \
		echo "missing library $${need%:*}: install the package $${need#*:}" >&2; }; \
	done; exit $$status
	@echo '#include <uthash.h>' | $(CC) $(CPPFLAGS) -E - >/dev/null 2>&1 || \
		{ echo "missing uthash.h: install the package uthash-dev" >&2; exit 1; }

SHARED_DIR = $(DESTDIR)$(DATADIR)/uetdiag
DOC_DIR = $(DESTDIR)$(DATADIR)/doc/uetdiag
MAN_PAGE = $(DESTDIR)$(MANDIR)/man1/uetdiag.1
COMPLETION = $(DESTDIR)$(DATADIR)/bash-completion/completions/uetdiag

install: all
	install -D -m 755 -t "$(DESTDIR)$(BINDIR)" $(BUILD)/uetdiag $(BUILD)/uetdiag-agent
	install -D -m 644 $(BUILD)/uetdiag.1 "$(MAN_PAGE)"
	install -D -m 644 $(BUILD)/completion.bash "$(COMPLETION)"
	install -D -m 644 -t "$(SHARED_DIR)" docs/report.schema.json
	install -D -m 755 -t "$(SHARED_DIR)" contrib/capture-tree contrib/run-uet-rdma-test.sh
	install -D -m 644 -t "$(SHARED_DIR)/systemd" contrib/systemd/*
	install -D -m 644 -t "$(SHARED_DIR)/prometheus" contrib/prometheus/*
	install -D -m 755 -t "$(SHARED_DIR)/slurm" contrib/slurm/*
	install -D -m 755 -t "$(SHARED_DIR)/nagios" contrib/nagios/*
	install -D -m 644 -t "$(DOC_DIR)" README.md CHANGELOG.md LICENSE
	install -D -m 644 -t "$(DOC_DIR)/docs" docs/*.*
	for file in $$(find examples -type f); do \
		install -D -m $$([ -x $$file ] && echo 755 || echo 644) $$file "$(DOC_DIR)/$$file" || exit; \
	done

uninstall:
	rm -f "$(DESTDIR)$(BINDIR)/uetdiag" "$(DESTDIR)$(BINDIR)/uetdiag-agent" "$(MAN_PAGE)" "$(COMPLETION)"
	rm -rf "$(SHARED_DIR)" "$(DOC_DIR)"

DEB_DIR ?= $(BUILD)
DEB_ROOT = $(abspath $(DEB_DIR))/deb-root

deb: all
	@rm -rf "$(DEB_ROOT)"
	@$(MAKE) -s install DESTDIR="$(DEB_ROOT)" PREFIX=/usr
	@packaging/make-deb "$(DEB_ROOT)" $(VERSION) "$(DEB_DIR)"
	@rm -rf "$(DEB_ROOT)"

clean:
	rm -rf $(BUILD)

# setup, demo, test, bench, lint and format
-include tests/tests.mk
-include $(patsubst %.o,%.d,$(call objects,$(SOURCES) $(TOOL_SOURCES)))
