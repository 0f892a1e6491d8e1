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

# pkg-config name : Debian package. The agent opens the verbs libraries, libfabric and libkmod at
# run time, so it needs only their headers. `make setup` and `make agents` take their packages from here.
AGENT_NEEDS := jansson:libjansson-dev libibverbs:libibverbs-dev librdmacm:librdmacm-dev \
	libkmod:libkmod-dev libnl-3.0:libnl-3-dev libnl-route-3.0:libnl-route-3-dev \
	libsodium:libsodium-dev libfabric:libfabric-dev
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
# Until 11.3, gcc misses fields in designated initialisers that hold a compound literal (bug 82283).
FALSE_WARNINGS = $(call once,FALSE_WARNINGS,$(if $(filter 8 9 10 11,$(firstword \
	$(subst ., ,$(shell $(CC) -dumpversion)))),-Wno-missing-field-initializers))
ALL_CFLAGS = -std=gnu11 $(WARNINGS) $(FALSE_WARNINGS) $(CFLAGS)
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
.PHONY: all agent clean FORCE agent-libraries coordinator-libraries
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

# -MT: the list of headers must hold whether BUILD is given as a relative or an absolute path.
$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -MMD -MP -MT '$$(BUILD)/obj/$*.o' -c -o $@ $<

$(BUILD)/commit: FORCE
	@mkdir -p $(@D) && packaging/commit $@

$(call objects,runner/main.c): $(BUILD)/commit
$(call objects,runner/main.c): ALL_CPPFLAGS += -DUETDIAG_COMMIT="\"$$(cat $(BUILD)/commit)\""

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

clean:
	rm -rf $(BUILD)

include packaging/packaging.mk
# setup, demo, test, bench, lint and format
-include tests/tests.mk
-include $(patsubst %.o,%.d,$(call objects,$(SOURCES) $(TOOL_SOURCES)))
