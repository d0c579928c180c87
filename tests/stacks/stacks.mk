# The oracle for stacks. Included by tests/tests.mk.

.PHONY: test-stacks

fixtures: $(addprefix $(BUILD)/tests/,oracle/Oracle.class hazards.jar libgaps.so)

$(BUILD)/tests/libgaps.so: tests/e2e/fixtures/gaps.c | toolchain
	@mkdir -p $(@D)
	$(call show,CC)$(CC) $(BASE_FLAGS) $(JDK_FLAGS) -O1 -fomit-frame-pointer -fno-asynchronous-unwind-tables \
		-fno-unwind-tables -shared -fPIC $< -o $@

$(BUILD)/tests/oracle/Oracle.class: $(wildcard tests/stacks/*.java) | toolchain
	@mkdir -p $(@D)
	$(call show,JAVAC)'$(JDK)/bin/javac' -nowarn -Xlint:-options -source 8 -target 8 -d $(@D) $^

# Only a manifest: the class is on the tests' class path.
$(BUILD)/tests/hazards.jar: tests/stacks/hazards.mf | toolchain
	@mkdir -p $(@D)
	$(call show,JAR)'$(JDK)/bin/jar' cfm $@ $<

test-stacks: fixtures
	@status=0; for jdk in $(JDKS); do \
		BUILD='$(abspath $(BUILD))' TEST_JDK="$$jdk" bats --tap --timing tests/stacks/full.bats || status=1; \
	done; exit $$status

include tests/stacks/inlining.mk
