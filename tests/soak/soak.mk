# Long runs against real JVMs, and the agent's logic under TSan. Included by tests/tests.mk.

.PHONY: soak

fixtures: $(addprefix $(BUILD)/tests/,check-map redefiner.jar)

$(BUILD)/tests/check-map: tests/soak/check_map.c tests/soak/map_check.c tests/soak/map_check.h | toolchain
	@mkdir -p $(@D)
	$(CC) $(BASE_FLAGS) -O2 $(filter %.c,$^) -o $@

# Only a manifest: the class is on the tests' class path.
$(BUILD)/tests/redefiner.jar: tests/soak/redefiner.mf | toolchain
	@mkdir -p $(@D)
	'$(JDK)/bin/jar' cfm $@ $<

soak: fixtures
	@status=0; for jdk in $(JDKS); do \
		BUILD='$(abspath $(BUILD))' TEST_JDK="$$jdk" bats --tap --timing tests/soak/soak.bats || status=1; \
	done; exit $$status
