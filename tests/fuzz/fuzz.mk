# libFuzzer targets for the parsers. Included by tests/tests.mk; tests/fuzz/run describes a run.

FUZZ_CC ?= clang
FUZZ_SECONDS ?= 120
FUZZ_TARGETS ?= $(filter-out support,$(basename $(notdir $(sort $(wildcard tests/fuzz/*.c)))))
FUZZ_SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all
# A replay would spend longer on optimising than on running.
FUZZ_OPTIMIZE := $(if $(filter 0,$(FUZZ_SECONDS)),0,1)
FUZZ_BUILD := $(BUILD)/fuzz/O$(FUZZ_OPTIMIZE)
FUZZ_PROGRAMS := $(FUZZ_TARGETS:%=$(FUZZ_BUILD)/%)
FUZZ_OBJECTS := $(patsubst %.c,$(FUZZ_BUILD)/%.o,$(LIBRARY_SOURCES) \
	tests/unit/fake_aarch64.c tests/unit/fake_jvm.c tests/unit/fake_threads.c tests/unit/fake_code.c tests/unit/fake_virtual.c)

.PHONY: fuzz

$(FUZZ_BUILD)/%.o: %.c | toolchain
	@mkdir -p $(@D)
	$(call show,CC)$(FUZZ_CC) $(BASE_FLAGS) -MMD -MP -O$(FUZZ_OPTIMIZE) -gline-tables-only -fno-omit-frame-pointer \
		$(FUZZ_SANITIZE) -fsanitize=fuzzer-no-link $(FILE_FLAGS) -c $< -o $@

$(FUZZ_BUILD)/attach/views/html.o: $(PAGE_FILES)
$(FUZZ_BUILD)/attach/client/embedded_agent.o: FILE_FLAGS = -DAGENT_FILE='"/dev/null"' -DAGENT_HASH='""'
# stb_ds shifts bytes into the sign bit when it hashes, and its arenas run past an array of 8 bytes.
$(FUZZ_BUILD)/attach/base/collections.o: FILE_FLAGS = -fno-sanitize=shift,array-bounds
# With a buffer of the real size, AddressSanitizer spends nearly all of a run on poisoning it.
$(FUZZ_BUILD)/attach/base/lines.o: FILE_FLAGS = -DLINE_SIZE_MAX=65536

$(FUZZ_BUILD)/library.a: $(FUZZ_OBJECTS)
	@rm -f $@
	$(call show,AR)$(AR) rcs $@ $^

# support.c stands in for the two calls by which an input could choose a process or a file.
$(FUZZ_PROGRAMS): $(FUZZ_BUILD)/%: $(addprefix $(FUZZ_BUILD)/,tests/fuzz/%.o tests/fuzz/support.o library.a)
	$(call show,LINK)$(FUZZ_CC) $(FUZZ_SANITIZE) -fsanitize=fuzzer $(LDFLAGS) -Wl,--wrap=process_open,--wrap=mapped_file_open $^ \
		$(TOOL_LIBS) -pthread -o $@

fuzz: $(FUZZ_PROGRAMS)
	@tests/fuzz/run '$(BUILD)/fuzz' '$(FUZZ_SECONDS)' $^

-include $(FUZZ_OBJECTS:.o=.d) $(wildcard $(FUZZ_BUILD)/tests/fuzz/*.d)
