# The oracle for inlined frames. Included by stacks.mk.

.PHONY: test-inlining

fixtures: $(BUILD)/tests/inlining_oracle

$(BUILD)/tests/inlining_oracle: $(patsubst %.c,$(BUILD)/obj/%.o,tests/stacks/inlining_oracle.c $(LIBRARY_SOURCES))
	@mkdir -p $(@D)
	$(call show,LINK)$(CC) $(CFLAGS) $(LDFLAGS) $^ $(TOOL_LIBS) -pthread -o $@

test-stacks: test-inlining

test-inlining: fixtures
	@status=0; for jdk in $(JDKS); do \
		BUILD='$(abspath $(BUILD))' TEST_JDK="$$jdk" bats --tap --timing tests/stacks/inlining.bats || status=1; \
	done; exit $$status

-include $(BUILD)/obj/tests/stacks/inlining_oracle.d
