# The tarball, the Debian package and the aarch64 cross-build. Included by the top-level Makefile.

.PHONY: dist deb aarch64 aarch64-fixtures test-aarch64

ARCH = $(firstword $(subst -, ,$(shell $(CC) -dumpmachine)))
DIST = $(BUILD)/dist
DIST_NAME = perf-java-$(VERSION)-linux-$(ARCH)
DIST_AGENT = $(DIST)/agent/libperfmap.so
# The oldest glibc that the agent loads under. What is linked against it loads under musl too.
OLD_GLIBC = sysroot_linux-$(patsubst x86_64,64,$(ARCH))=2.17

# -idirafter finds tree.h, which the sysroot lacks. Without -B and -L, Debian's gcc links the system's libc.
# glibc 2.17's string macros call internal names, such as __strtok_r, that musl lacks.
dist: | toolchain
	prefix=$$(tests/conda-env $(OLD_GLIBC)) && root=$$prefix/$(ARCH)-conda-linux-gnu/sysroot && \
	$(MAKE) --no-print-directory BUILD=$(DIST)/agent $(DIST_AGENT) \
		CPPFLAGS="$(CPPFLAGS) --sysroot='$$root' -idirafter /usr/include -D__NO_STRING_INLINES" \
		LDFLAGS="$(LDFLAGS) --sysroot='$$root' -B'$$root/usr/lib64' -L'$$root/usr/lib64' -s"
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
CROSS_MAKE = root=$$(tests/ship/arm64-libraries) && \
	$(MAKE) --no-print-directory BUILD=$(BUILD)/aarch64 CC=aarch64-linux-gnu-gcc SANITIZE= \
		CPPFLAGS="-isystem '$$root/usr/include'" LDFLAGS="-L'$$root/usr/lib/aarch64-linux-gnu'" \
		TOOL_LIBS='$(TOOL_LIBS) -lbz2 -llzma' CHECK_LIBS='-lcheck_pic -lsubunit -lm'

aarch64: | toolchain
	+$(CROSS_MAKE) all $(BUILD)/aarch64/unit-tests

aarch64-fixtures: | toolchain
	+$(CROSS_MAKE) fixtures

test-aarch64: aarch64
	qemu-aarch64 -L /usr/aarch64-linux-gnu $(abspath $(BUILD))/aarch64/unit-tests
