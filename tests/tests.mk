# Everything beyond the plain build; docs/architecture.md describes the targets.
#
# The targets build through a second make, which uses every CPU.
JOBS ?= $(shell nproc)
IN_PARALLEL = --no-print-directory $(if $(findstring jobserver,$(MAKEFLAGS)),,-j$(JOBS))
WITH_BUILD = BUILD='$(abspath $(BUILD))'

SUPPORT_SOURCES := $(wildcard tests/unit/support/*.c)
UNIT_SOURCES := $(sort $(shell find tests/unit -name '*_test.c'))
BENCH_SOURCES := $(wildcard tests/bench/*.c)
PRELOAD_SOURCES := $(wildcard tests/preload/*.c)
STANDIN_SOURCES := $(wildcard tests/standin/*.c)
RELAY_SOURCE := tests/relay/flip_relay.c
RESPONDER_SOURCE := tests/responder/uet_responder.c
FUZZ_SOURCES := $(wildcard tests/fuzz/*.c)
TEST_SOURCES := $(STANDIN_SOURCES) $(SUPPORT_SOURCES) $(UNIT_SOURCES) $(BENCH_SOURCES) \
	$(PRELOAD_SOURCES) $(FUZZ_SOURCES) $(RELAY_SOURCE) $(RESPONDER_SOURCE) tests/sanitize/defaults.c
C_FILES = $(sort $(shell find core checks perf diagnose runner ui packaging tests -name '*.[ch]' 2>/dev/null))
SHELL_FILES = $(sort $(shell find . -name '.git' -prune -o -path './$(BUILD)' -prune -o -type f \( \
	-name '*.sh' -o -name '*.bash' -o -name '*.bats' -o ! -name '*.*' -exec awk \
	'{ exit !/^.!.*[\/ ](ba)?sh$$/ }' {} \; \) -print))

UNIT_PROGRAMS := $(UNIT_SOURCES:%.c=$(BUILD)/%)
BENCH_PROGRAMS := $(BENCH_SOURCES:%.c=$(BUILD)/%)
PRELOADS := $(PRELOAD_SOURCES:%.c=$(BUILD)/%.so)
STANDINS := $(BUILD)/tests/standin/ibv_ru_pingpong $(BUILD)/tests/standin/ibv_ru_rma
RELAY := $(RELAY_SOURCE:%.c=$(BUILD)/%)
RESPONDER := $(RESPONDER_SOURCE:%.c=$(BUILD)/%)
# T names folders under tests/unit, or files there without their _test.c.
CHOSEN_UNIT_PROGRAMS := $(if $(T),$(filter $(foreach name,$(T:%=$(BUILD)/tests/unit/%), \
	$(name)_test $(name)/%),$(UNIT_PROGRAMS)),$(UNIT_PROGRAMS))
CLI_TESTS := tests/cli $(if $(UETDIAG_TEST_ROOTS),tests/recorded) \
	$(if $(UETDIAG_TEST_CAPTURES),tests/recorded/captures) \
	$(if $(UETDIAG_TEST_FABRICS),tests/recorded/fabrics)
# ASan reserves terabytes of addresses, so it cannot start under `ulimit -v`.
UNSANITIZED_TESTS := tests/cli/limits.bats
CHOSEN_BENCHES := $(if $(B),$(patsubst %,tests/bench/%.sh,$(B:.sh=)))
FUZZ_TARGETS := $(patsubst tests/fuzz/%_fuzz.c,%,$(filter %_fuzz.c,$(FUZZ_SOURCES)))
CHOSEN_FUZZERS := $(patsubst %,$(BUILD)/fuzz/tests/fuzz/%_fuzz,$(or $(T),$(FUZZ_TARGETS)))
FUZZ_SECONDS ?= 300

SANITIZER_CFLAGS := -O1 -g1 -fno-omit-frame-pointer -fsanitize=address,undefined \
	-fno-sanitize-recover=all
# As shared libraries, gcc's UBSan ignores log_path, and ASan refuses to follow an LD_PRELOAD.
SANITIZED = BUILD=$(BUILD)/sanitize CFLAGS='$(SANITIZER_CFLAGS)' \
	LDFLAGS='-static-libasan -static-libubsan' SANITIZING=1
FUZZED = BUILD=$(BUILD)/fuzz CC=clang CFLAGS='$(SANITIZER_CFLAGS) -fsanitize=fuzzer-no-link'

.PHONY: setup demo test unit cli cluster-test lab-test bench faults lint format format-check tidy shellcheck \
	circles sanitize sanitized-programs fuzz werror preloads test-programs bench-programs all-objects tidy-stamps \
	fresh-root agents-test reference pictures

setup:
	@LIBRARIES='$(ALL_NEEDS)' tests/setup $(filter-out setup clean,$(MAKECMDGOALS))

demo test unit cli cluster-test lab-test bench faults lint sanitize fuzz fresh-root agents-test: \
	| $(filter setup,$(MAKECMDGOALS))

demo:
	@$(MAKE) $(IN_PARALLEL) -s all
	@$(WITH_BUILD) tests/lab/lab run tests/lab/demo

# The unit and command-line tests run once, under the sanitizers; the rest, on the build that ships.
test:
	@$(MAKE) $(IN_PARALLEL) -s all preloads sanitized-programs
	@$(WITH_BUILD) tests/run --also 'make -s sanitize' $(UNSANITIZED_TESTS) tests/cluster tests/lab

unit:
	@$(MAKE) $(IN_PARALLEL) -s $(CHOSEN_UNIT_PROGRAMS)
	@$(WITH_BUILD) tests/run $(CHOSEN_UNIT_PROGRAMS)

cli:
	@$(MAKE) $(IN_PARALLEL) -s all preloads
	@$(WITH_BUILD) tests/run $(if $(T),$(T:%=tests/cli/%.bats),$(CLI_TESTS))

cluster-test:
	@$(MAKE) $(IN_PARALLEL) -s all preloads
	@$(WITH_BUILD) tests/run $(if $(T),$(T:%=tests/cluster/%.bats),tests/cluster)

lab-test:
	@$(MAKE) $(IN_PARALLEL) -s all preloads $(if $(filter sanitized,$(or $(T),sanitized)),sanitized-programs)
	@$(WITH_BUILD) tests/run $(if $(T),$(T:%=tests/lab/%.bats),tests/lab)

agents-test:
	@$(MAKE) $(IN_PARALLEL) -s all preloads agents
	@$(WITH_BUILD) LAB_GUESTS=1 tests/run tests/agents tests/lab/agents

bench:
	@$(MAKE) $(IN_PARALLEL) -s all preloads bench-programs
	@$(WITH_BUILD) tests/lab/lab run tests/run-benches $(CHOSEN_BENCHES)

faults:
	@$(MAKE) $(IN_PARALLEL) -s all preloads
	@$(WITH_BUILD) tests/lab/lab run tests/lab/faults

reference:
	@$(MAKE) $(IN_PARALLEL) -s all
	@$(BUILD)/fill_template <packaging/reference.md >docs/reference.md

pictures: | $(filter setup,$(MAKECMDGOALS))
	@$(MAKE) $(IN_PARALLEL) -s all
	@$(WITH_BUILD) tests/manual/pictures

sanitize:
	@$(MAKE) $(IN_PARALLEL) -s $(SANITIZED) all preloads test-programs
	@BUILD='$(abspath $(BUILD))/sanitize' tests/sanitize/run \
		$(UNIT_SOURCES:%.c=$(BUILD)/sanitize/%) \
		$(filter-out $(UNSANITIZED_TESTS),$(wildcard $(CLI_TESTS:%=%/*.bats)))

sanitized-programs:
	@$(MAKE) $(IN_PARALLEL) -s $(SANITIZED) $(BUILD)/sanitize/uetdiag $(BUILD)/sanitize/uetdiag-agent

fuzz:
	@$(MAKE) $(IN_PARALLEL) -s all
	@$(MAKE) $(IN_PARALLEL) -s $(FUZZED) $(CHOSEN_FUZZERS)
	@$(WITH_BUILD) tests/fuzz/run $(FUZZ_SECONDS) $(CHOSEN_FUZZERS)

DEBIAN ?= 12
RUN ?= make setup all WERROR=-Werror -j$(JOBS)

fresh-root:
	@tests/fresh-root $(DEBIAN) $(RUN)

# Test programs link against archives, so each takes only the objects that it uses, and replaces a
# product object by defining that object's symbols itself.
TEST_ARCHIVES := $(BUILD)/tests/libsupport.a $(BUILD)/tests/libproduct.a
TEST_LIBS = $(call pkg,--libs cmocka) $(COORDINATOR_LIBS) $(AGENT_LIBS)

$(BUILD)/tests/libsupport.a: $(call objects,$(SUPPORT_SOURCES))
$(BUILD)/tests/libproduct.a: $(call objects,$(filter-out %/main.c,$(SOURCES)))
$(TEST_ARCHIVES):
	@mkdir -p $(@D) && $(RM) $@
	$(AR) qcs --thin $@ $^

$(UNIT_PROGRAMS) $(BENCH_PROGRAMS): $(BUILD)/%: $(BUILD)/obj/%.o $(TEST_ARCHIVES)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $(filter %.o,$^) \
		-Wl,--start-group $(TEST_ARCHIVES) -Wl,--end-group $(TEST_LIBS)

ifdef SANITIZING
$(BUILD)/uetdiag $(BUILD)/uetdiag-agent $(UNIT_PROGRAMS): $(call objects,tests/sanitize/defaults.c)
endif

$(FUZZ_TARGETS:%=$(BUILD)/tests/fuzz/%_fuzz): $(BUILD)/%: $(BUILD)/obj/%.o \
		$(call objects,$(filter-out %_fuzz.c,$(FUZZ_SOURCES))) $(BUILD)/tests/libproduct.a
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) -fsanitize=fuzzer $(LDFLAGS) -o $@ $^ $(COORDINATOR_LIBS) $(AGENT_LIBS)

# These are loaded into programs that have no sanitizer's runtime too.
$(PRELOADS): $(BUILD)/%.so: %.c
	@mkdir -p $(@D)
	$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -fno-sanitize=all -MMD -MP -fPIC -shared $(LDFLAGS) -o $@ $< -ldl

$(STANDINS): $(call objects,$(STANDIN_SOURCES))
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(call pkg,--libs libibverbs)

$(RELAY) $(RESPONDER): $(BUILD)/%: $(BUILD)/obj/%.o
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^

$(BUILD)/tests/unit/perf/probe/program_probe_test: | $(STANDINS)

preloads: $(PRELOADS) $(STANDINS) $(RELAY) $(RESPONDER)
preloads: $(BUILD)/tests/bench/standin_agent
test-programs: $(UNIT_PROGRAMS)
bench-programs: $(BENCH_PROGRAMS)
all-objects: $(call objects,$(SOURCES) $(TOOL_SOURCES) $(TEST_SOURCES))

lint:
	@$(MAKE) $(IN_PARALLEL) -k format-check shellcheck werror circles tidy

format:
	@clang-format -i $(C_FILES) </dev/null

format-check:
	@clang-format --dry-run --Werror $(C_FILES) </dev/null

shellcheck:
	@shellcheck --external-sources --source-path=SCRIPTDIR $(SHELL_FILES)

circles: $(call objects,$(SOURCES))
	@tests/circles $^

# A real, optimised compile: gcc finds truncation and uninitialised values only then.
werror:
	@$(MAKE) $(IN_PARALLEL) -s -k BUILD=$(BUILD)/werror WERROR=-Werror CFLAGS=-O2 all-objects

# A file is analysed again only when it, a header of its, or the configuration has changed.
FILES ?= $(SOURCES) $(TOOL_SOURCES) $(TEST_SOURCES)
TIDY_STAMPS := $(patsubst %.c,$(BUILD)/tidy/%.ok,$(filter %.c,$(FILES)))

tidy:
	@$(MAKE) $(IN_PARALLEL) -s -k tidy-stamps

tidy-stamps: $(TIDY_STAMPS)

$(BUILD)/tidy/%.ok: %.c .clang-tidy
	@mkdir -p $(@D)
	$(CC) $(ALL_CPPFLAGS) -MM -MP -MT $@ -MF $(@:.ok=.d) $<
	clang-tidy --quiet $< -- $(ALL_CPPFLAGS) -std=gnu11 -fno-caret-diagnostics \
		-Xclang -analyzer-config -Xclang max-nodes=20000
	@touch $@

-include $(wildcard $(TIDY_STAMPS:.ok=.d) $(PRELOADS:.so=.d) \
	$(patsubst %.o,%.d,$(call objects,$(TEST_SOURCES))))
