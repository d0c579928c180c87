VERSION := 1.0.0
BUILD ?= build
# Without -g: each request copies the agent into the JVM's /tmp, and debug data would make it five times as large.
CFLAGS ?= -O2
PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
MANDIR ?= $(PREFIX)/share/man
COMPLETIONDIR ?= $(PREFIX)/share/bash-completion/completions
UNITDIR ?= $(PREFIX)/lib/systemd/system
SCDOC ?= scdoc

# These are expanded late, because `make deps` may install the JDK after Make has read this file.
JDK = $(or $(if $(wildcard $(JAVA_HOME)/include/jvmti.h),$(JAVA_HOME)),$(shell \
	dirname "$$(dirname "$$(readlink -f "$$(command -v javac)")")"))
JDK_FLAGS = -isystem '$(JDK)/include' -isystem '$(JDK)/include/linux'

# A recipe that starts with $(call show,VERB) prints a short line; with V=1 its command; with -s nothing.
show = $(if $(filter 1,$(V)),,@$(if $(findstring s,$(firstword -$(MAKEFLAGS))),,printf '  %-5s %s\n' $(1) '$@';))

WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wvla \
	-Wno-missing-field-initializers $(if $(WERROR),-Werror)
BASE_FLAGS = -std=c11 -D_GNU_SOURCE -I. $(WARNINGS) $(CPPFLAGS)
COMPILE = $(CC) $(BASE_FLAGS) -MMD -MP -fstack-protector-strong $(CFLAGS) $(FILE_FLAGS)

SHARED_SOURCES := $(sort $(wildcard agent/shared/*.c))
CORE_SOURCES := $(sort $(wildcard agent/*.c agent/native_memory/*.c))
AGENT_SOURCES := $(SHARED_SOURCES) $(CORE_SOURCES) $(sort $(wildcard agent/jvmti/*.c))
TOOL_SOURCES := $(SHARED_SOURCES) $(sort $(wildcard attach/*/*.c attach/*/*/*.c attach/*/*/*/*.c))
LIBRARY_SOURCES := $(filter-out attach/commands/% attach/cli/%,$(TOOL_SOURCES))
AGENT_FILES := $(AGENT_SOURCES) $(sort $(wildcard agent/*.h agent/*/*.h))
PAGE_FILES := $(wildcard attach/views/page/*.* attach/views/page/*/*.js)
TOOL_LIBS ?= -ldw -lelf -liberty -ljansson -lm -lz -lzstd

AGENT ?= $(BUILD)/libperfmap.so
AGENT_BUILD ?= $(shell cat $(AGENT_FILES) | sha256sum | cut -c1-16)
AGENT_OBJECTS := $(AGENT_SOURCES:%.c=$(BUILD)/pic/%.o)
TOOL_OBJECTS := $(TOOL_SOURCES:%.c=$(BUILD)/obj/%.o)

SCRIPT_LIBRARY := $(wildcard bin/*-common.sh)
SCRIPTS := $(filter-out %.bash %.service $(SCRIPT_LIBRARY),$(wildcard bin/*))
MAN_PAGES := $(addprefix $(BUILD)/man/,perf-java.1 perf-java-scripts.1 perf-java-upload.1 libperfmap.7)

.PHONY: all deps man install install-man uninstall demo clean toolchain
.DELETE_ON_ERROR:

all: $(AGENT) $(BUILD)/perf-java

deps:
	@tests/install-deps $(filter-out deps,$(MAKECMDGOALS))

toolchain: $(filter deps,$(MAKECMDGOALS))
	@test -f '$(JDK)/include/jvmti.h' || { echo 'Cannot find jvmti.h. Install a JDK (`make deps`, or' \
		'default-jdk-headless on Debian and Ubuntu), or set JAVA_HOME to one.' >&2; exit 1; }
	@printf '#include <%s>\n' bsd/sys/tree.h elfutils/libdw.h jansson.h libiberty/demangle.h stb/stb_ds.h zlib.h zstd.h | \
		$(CC) $(CPPFLAGS) $(CFLAGS) -E - >/dev/null || { echo 'Run `make deps`, or install a C compiler and' \
		'libbsd-dev, libdw-dev, libiberty-dev, libjansson-dev, libstb-dev, libzstd-dev and zlib1g-dev.' >&2; exit 1; }

# _FORTIFY_SOURCE imports symbols that musl lacks. Frame pointers let profiles pass through the agent.
$(BUILD)/pic/%.o: %.c | toolchain
	@mkdir -p $(@D)
	$(call show,CC)$(COMPILE) -fPIC -fvisibility=hidden -U_FORTIFY_SOURCE -fno-omit-frame-pointer -c $< -o $@

$(BUILD)/obj/%.o: %.c | toolchain
	@mkdir -p $(@D)
	$(call show,CC)$(COMPILE) -c $< -o $@

$(BUILD)/pic/agent/jvmti/%.o: FILE_FLAGS = $(JDK_FLAGS)
# Exceptions from operator new pass through the hooks.
%/agent/native_memory/hooks.o: FILE_FLAGS = -fasynchronous-unwind-tables
%/agent/copies.o: FILE_FLAGS = -DAGENT_BUILD='"$(AGENT_BUILD)"'
%/attach/cli/main.o: FILE_FLAGS = -DVERSION='"$(VERSION)"'
%/attach/client/embedded_agent.o: private FILE_FLAGS = -DAGENT_FILE='"$(AGENT)"' \
	-DAGENT_HASH='"$(shell sha256sum $(AGENT) | cut -c1-16)"'
$(BUILD)/pic/agent/copies.o: $(AGENT_FILES)
$(BUILD)/obj/attach/cli/main.o: Makefile
$(BUILD)/obj/attach/client/embedded_agent.o: $(AGENT)
$(BUILD)/obj/attach/views/html.o: $(PAGE_FILES)

# nodelete: the JVM closes the library after a load that returns an error, while our threads may be running.
# noexecstack: otherwise the JVM loads it at a safepoint.
$(BUILD)/libperfmap.so: $(AGENT_OBJECTS) agent/exports.map
	$(call show,LINK)$(CC) $(CFLAGS) -shared -Wl,-z,defs,-z,relro,-z,now,-z,nodelete,-z,noexecstack \
		-Wl,--version-script=agent/exports.map $(LDFLAGS) $(AGENT_OBJECTS) -pthread -ldl -o $@

$(BUILD)/perf-java: $(TOOL_OBJECTS)
	$(call show,LINK)$(CC) $(CFLAGS) $(LDFLAGS) $^ $(TOOL_LIBS) -pthread -o $@

man: $(MAN_PAGES)

$(BUILD)/man/%: docs/man/%.scd | $(filter deps,$(MAKECMDGOALS))
	@mkdir -p $(@D)
	$(call show,MAN)$(SCDOC) <$< >$@

# perf-java carries its own copy of the agent. The one in LIBDIR is for -agentpath and jattach.
install: all
	install -D -m 755 -t '$(DESTDIR)$(BINDIR)' $(BUILD)/perf-java $(SCRIPTS)
	$(if $(SCRIPT_LIBRARY),install -m 644 -t '$(DESTDIR)$(BINDIR)' $(SCRIPT_LIBRARY))
	install -D -m 644 $(AGENT) '$(DESTDIR)$(LIBDIR)/libperfmap.so'
	install -D -m 644 bin/perf-java.bash '$(DESTDIR)$(COMPLETIONDIR)/perf-java'
	sed 's|/usr/local/bin/perf-java|"$(BINDIR)/perf-java"|' bin/perf-java.service >$(BUILD)/perf-java.service
	install -D -m 644 -t '$(DESTDIR)$(UNITDIR)' $(BUILD)/perf-java.service
	@if command -v $(SCDOC) >/dev/null; then $(MAKE) --no-print-directory install-man; \
		else echo 'Leaving out the man pages: they need scdoc.' >&2; fi

install-man: man
	install -D -m 644 -t '$(DESTDIR)$(MANDIR)/man1' $(filter %.1,$(MAN_PAGES))
	install -D -m 644 -t '$(DESTDIR)$(MANDIR)/man7' $(filter %.7,$(MAN_PAGES))
	umask 022; for script in $(filter-out perf-java-upload,$(notdir $(SCRIPTS))); do \
		echo '.so man1/perf-java-scripts.1' >'$(DESTDIR)$(MANDIR)'/man1/$$script.1 || exit; done

uninstall:
	rm -f $(foreach file,perf-java $(notdir $(SCRIPTS) $(SCRIPT_LIBRARY)),'$(DESTDIR)$(BINDIR)/$(file)')
	rm -f '$(DESTDIR)$(LIBDIR)/libperfmap.so' '$(DESTDIR)$(COMPLETIONDIR)/perf-java' \
		'$(DESTDIR)$(UNITDIR)/perf-java.service'
	rm -f $(foreach page,$(notdir $(MAN_PAGES) $(SCRIPTS:=.1)), \
		'$(DESTDIR)$(MANDIR)/man$(subst .,,$(suffix $(page)))/$(page)')

demo: all
	@tests/demo '$(BUILD)' '$(JDK)'

clean:
	rm -rf $(BUILD)

include tests/tests.mk tests/ship/ship.mk

-include $(AGENT_OBJECTS:.o=.d) $(TOOL_OBJECTS:.o=.d)
