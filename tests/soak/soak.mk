# Long runs against real JVMs, and the agent's logic under TSan. Included by tests/tests.mk.

RACE_SOURCES := $(SHARED_SOURCES) $(filter-out agent/copies.c,$(CORE_SOURCES)) \
	$(addprefix attach/base/,collections.c error.c files.c inbox.c) attach/client/agent_records.c \
	$(addprefix tests/unit/,fake_vm.c support.c) \
	$(addprefix tests/soak/,map_check.c overtaken_test.c race_checks.c race_test.c sampled_blocks_race_test.c)
RACE_OBJECTS := $(RACE_SOURCES:%.c=$(BUILD)/race/%.o)

.PHONY: soak soak-memory race-test

fixtures: $(addprefix $(BUILD)/tests/,check-map libnative_load.so libplugin.so redefiner.jar)

$(BUILD)/tests/check-map: tests/soak/check_map.c tests/soak/map_check.c tests/soak/map_check.h | toolchain
	@mkdir -p $(@D)
	$(call show,LINK)$(CC) $(BASE_FLAGS) -O2 $(filter %.c,$^) -o $@

# Only a manifest: the class is on the tests' class path.
$(BUILD)/tests/redefiner.jar: tests/soak/redefiner.mf | toolchain
	@mkdir -p $(@D)
	$(call show,JAR)'$(JDK)/bin/jar' cfm $@ $<

soak: fixtures
	@status=0; for jdk in $(JDKS); do \
		BUILD='$(abspath $(BUILD))' TEST_JDK="$$jdk" bats --tap --timing tests/soak/soak.bats tests/soak/memory.bats || status=1; \
	done; \
	BUILD='$(abspath $(BUILD))' TEST_JDK='$(firstword $(JDKS))' TEST_JDKS='$(JDKS)' bats --tap --timing tests/soak/keeping.bats && exit $$status

soak-memory: fixtures
	@status=0; for jdk in $(JDKS); do \
		BUILD='$(abspath $(BUILD))' TEST_JDK="$$jdk" bats --tap --timing tests/soak/memory.bats || status=1; \
	done; exit $$status

$(BUILD)/race/%.o: %.c | toolchain
	@mkdir -p $(@D)
	$(call show,CC)$(CC) $(BASE_FLAGS) -MMD -MP -O1 -g -fsanitize=thread -c $< -o $@

$(BUILD)/race-test: $(RACE_OBJECTS)
	$(call show,LINK)$(CC) -fsanitize=thread $(LDFLAGS) -Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=write \
		-Wl,--wrap=vm_describe_method $^ $(CHECK_LIBS) -pthread -o $@

# Older TSan runtimes cannot start with 32 bits of address randomisation. Containers may forbid setarch -R.
race-test: $(BUILD)/race-test
	@CK_TAP_LOG_FILE_NAME=- TSAN_OPTIONS="halt_on_error=1 atexit_sleep_ms=0 $$TSAN_OPTIONS" \
		$$(setarch -R true 2>/dev/null && echo setarch -R) $<

-include $(RACE_OBJECTS:.o=.d)
