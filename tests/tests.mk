# Tests and linters. Included by the top-level Makefile.

# The JDKs for the end-to-end tests, as their home directories.
JDKS ?= $(JDK)
SANITIZE ?= -fsanitize=address,undefined -fno-sanitize-recover=all
UNIT_FLAGS = $(BASE_FLAGS) -MMD -MP -O1 -g -fno-omit-frame-pointer $(SANITIZE) $(FILE_FLAGS)
UNIT_SOURCES := $(LIBRARY_SOURCES) $(filter-out agent/copies.c,$(CORE_SOURCES)) \
	$(wildcard tests/unit/*.c tests/unit/*/*.c)
UNIT_OBJECTS := $(UNIT_SOURCES:%.c=$(BUILD)/unit/%.o)
CHECK_LIBS ?= $$(pkg-config --libs check)
FIXTURES := $(addprefix $(BUILD)/tests/,hanging_mount impostor list_pauses list_readings no_sampling slow_page libguest.so \
	libinspectable.so liblease.so librival.so libspin.so libstall.so libundumpable.so classes/built other/libperfmap.so)

.PHONY: bench test test-versions test-vm unit-tests fixtures lint format

$(BUILD)/unit/%.o: %.c | toolchain
	@mkdir -p $(@D)
	$(call show,CC)$(CC) $(UNIT_FLAGS) -c $< -o $@

$(BUILD)/unit/attach/client/embedded_agent.o: $(AGENT)
$(BUILD)/unit/attach/views/html.o: $(PAGE_FILES)
# stb_ds shifts bytes into the sign bit when it hashes.
$(BUILD)/unit/attach/base/collections.o: FILE_FLAGS = -fno-sanitize=shift

$(BUILD)/unit-tests: $(UNIT_OBJECTS)
	$(call show,LINK)$(CC) $(SANITIZE) $(LDFLAGS) -Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=write $^ \
		$(CHECK_LIBS) $(TOOL_LIBS) -pthread -o $@

$(BUILD)/tests/hanging_mount $(BUILD)/tests/impostor $(BUILD)/tests/no_sampling: $(BUILD)/tests/%: tests/e2e/fixtures/%.c | toolchain
	@mkdir -p $(@D)
	$(call show,CC)$(CC) $(BASE_FLAGS) -O1 $< -o $@ -pthread

$(BUILD)/tests/slow_page: tests/e2e/fixtures/slow_page.c $(addprefix $(BUILD)/obj/attach/,hotspot/jvm_memory.o os/process.o \
		os/proc_text.o base/collections.o base/error.o base/files.o)
	@mkdir -p $(@D)
	$(call show,CC)$(CC) $(BASE_FLAGS) $(CFLAGS) $(LDFLAGS) $^ -o $@

$(BUILD)/tests/list_pauses $(BUILD)/tests/list_readings: $(BUILD)/tests/%: tests/e2e/fixtures/%.c \
		$(LIBRARY_SOURCES:%.c=$(BUILD)/obj/%.o)
	@mkdir -p $(@D)
	$(call show,CC)$(CC) $(BASE_FLAGS) $(CFLAGS) $(LDFLAGS) $^ $(TOOL_LIBS) -pthread -o $@

$(BUILD)/tests/lib%.so: tests/e2e/fixtures/%.c | toolchain
	@mkdir -p $(@D)
	$(call show,CC)$(CC) $(BASE_FLAGS) $(JDK_FLAGS) -Wno-missing-prototypes -O1 -shared -fPIC $< -o $@

$(BUILD)/tests/classes/built: $(wildcard tests/java/*.java) | toolchain
	@mkdir -p $(@D)
	$(call show,JAVAC)'$(JDK)/bin/javac' -nowarn -XDignore.symbol.file -Xlint:-options -source 8 -target 8 -d $(@D) $^
	@touch $@

# The agent as another version would be: the same code under another build id.
$(BUILD)/tests/other/libperfmap.so: $(AGENT_FILES) | toolchain
	@$(MAKE) --no-print-directory BUILD=$(@D) AGENT_BUILD=other CFLAGS=-O0 $@

fixtures: all $(FIXTURES)

unit-tests: $(BUILD)/unit-tests
	$<

test: fixtures $(BUILD)/unit-tests $(BUILD)/race-test
	@SHIP='$(SHIP)' NO_SKIPS='$(NO_SKIPS)' BRIEF='$(BRIEF)' tests/run '$(BUILD)' $(JDKS)

test-vm: fixtures aarch64-fixtures
	@tests/vm/run '$(BUILD)' $(ONLY)

test-versions: fixtures
	@tests/versions/run '$(BUILD)' '$(firstword $(JDKS))' $(ONLY)

bench: fixtures $(BUILD)/tests/stopwatch
	@BUILD='$(abspath $(BUILD))' TEST_JDK='$(firstword $(JDKS))' TEST_JDKS='$(JDKS)' tests/bench/run $(ONLY)

$(BUILD)/tests/stopwatch: tests/bench/stopwatch.c | toolchain
	@mkdir -p $(@D)
	$(call show,CC)$(CC) $(BASE_FLAGS) -O2 $< -o $@

include tests/soak/soak.mk tests/fuzz/fuzz.mk
include tests/stacks/stacks.mk tests/native_memory/native_memory.mk

C_FILES = $(shell find agent attach tests -name node_modules -prune -o -name '*.[ch]' -print)
SHELL_FILES = $(shell grep -rlE '^.!.*(sh|bats)$$|^. shellcheck shell=' .ci bin tests --exclude-dir=node_modules)
# Nearly all of clang-tidy's time goes into following paths through calls, which its shallow mode does only for small functions.
ANALYZER_FLAGS = $(if $(BRIEF),$(addprefix -Xclang ,-analyzer-config mode=shallow -analyzer-config max-nodes=20000))

format:
	clang-format -i $(C_FILES)

lint: | toolchain
	tests/check-layout
	clang-format --dry-run --Werror $(C_FILES)
	shellcheck -x $(SHELL_FILES)
	tests/page/lint
	printf '%s\n' $(filter %.c,$(C_FILES)) | xargs -P "$$(nproc)" -I {} clang-tidy --quiet {} -- $(BASE_FLAGS) \
		$(JDK_FLAGS) $(ANALYZER_FLAGS) -fno-caret-diagnostics \
		-DAGENT_BUILD='""' -DAGENT_FILE='""' -DAGENT_HASH='""' -DVERSION='""'

-include $(UNIT_OBJECTS:.o=.d)
