# The tarball, the Debian package and the aarch64 cross-build. Included by the top-level Makefile.

.PHONY: dist dist-one deb aarch64 aarch64-fixtures test-aarch64

ARCH = $(firstword $(subst -, ,$(shell $(CC) -dumpmachine)))
DIST_ARCHES ?= $(sort $(ARCH) aarch64)
DIST = $(BUILD)/dist/$(ARCH)
DIST_NAME = perf-java-$(VERSION)-linux-$(ARCH)
DIST_AGENT = $(DIST)/agent/libperfmap.so
# The oldest glibc that the agent loads under. What is linked against it loads under musl too.
OLD_GLIBC = sysroot_linux-$(patsubst x86_64,64,$(ARCH))=2.17

# Followed by the goals. Here the shell's $root holds Debian's arm64 libraries.
CROSS_MAKE = root=$$(tests/ship/arm64-libraries) && \
	$(MAKE) --no-print-directory CC=aarch64-linux-gnu-gcc CPPFLAGS="-isystem '$$root/usr/include'" \
		LDFLAGS="-L'$$root/usr/lib/aarch64-linux-gnu'"

dist: | toolchain
	+$(if $(filter $(ARCH),$(DIST_ARCHES)),$(MAKE) --no-print-directory dist-one)
	+$(if $(filter-out $(ARCH),$(filter aarch64,$(DIST_ARCHES))),$(CROSS_MAKE) dist-one)

# -idirafter finds tree.h, which the sysroot lacks. Without -B and -L, Debian's gcc links the system's libc, and without
# -isystem its cross compiler takes its own headers. glibc 2.17's string macros call internal names, such as
# __strtok_r, that musl lacks.
dist-one:
	prefix=$$(tests/conda-env $(OLD_GLIBC)) && root=$$prefix/$(ARCH)-conda-linux-gnu/sysroot && \
	$(MAKE) --no-print-directory BUILD=$(DIST)/agent $(DIST_AGENT) \
		CPPFLAGS="--sysroot='$$root' -isystem '$$root/usr/include' $(CPPFLAGS) -idirafter /usr/include -D__NO_STRING_INLINES" \
		LDFLAGS="--sysroot='$$root' -B'$$root/usr/lib64' -L'$$root/usr/lib64' $(LDFLAGS) -s"
	rm -rf $(DIST)/$(DIST_NAME)
	libraries=$$(pkg-config --static --libs libdw jansson zlib libzstd) && \
	$(MAKE) --no-print-directory BUILD=$(DIST)/static AGENT=$(DIST_AGENT) LDFLAGS="$(LDFLAGS) -static -s" \
		TOOL_LIBS="$$libraries -liberty -lm" DESTDIR=$(DIST)/$(DIST_NAME) PREFIX= install
	tar -C $(DIST) --sort=name --owner=0 --group=0 --numeric-owner --mode=go=rX \
		-czf $(BUILD)/$(DIST_NAME).tar.gz $(DIST_NAME)
	@echo $(BUILD)/$(DIST_NAME).tar.gz

deb: all
	rm -rf $(BUILD)/deb
	$(MAKE) --no-print-directory DESTDIR=$(BUILD)/deb/debian/perf-java PREFIX=/usr install
	@tests/ship/pack-deb $(BUILD)/deb $(VERSION) $(BUILD)

# AddressSanitizer's leak check does not work under qemu-user, so the unit tests go without sanitizers.
CROSS_TESTS = BUILD=$(BUILD)/aarch64 SANITIZE= TOOL_LIBS='$(TOOL_LIBS) -lbz2 -llzma' CHECK_LIBS='-lcheck_pic -lsubunit -lm'

aarch64: | toolchain
	+$(CROSS_MAKE) $(CROSS_TESTS) all $(BUILD)/aarch64/unit-tests

aarch64-fixtures: | toolchain
	+$(CROSS_MAKE) $(CROSS_TESTS) fixtures

test-aarch64: aarch64
	qemu-aarch64 -L /usr/aarch64-linux-gnu $(abspath $(BUILD))/aarch64/unit-tests
