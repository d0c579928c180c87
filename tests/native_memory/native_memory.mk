# A program that records itself with the real agent, and the libraries that it loads. Included by tests/tests.mk.

HOOKED = $(BUILD)/tests/native_memory
# The compiler must not remove or merge the calls that are under test.
HOOKED_FLAGS = $(BASE_FLAGS) -fno-builtin -fPIC

fixtures: $(HOOKED)/hooked $(HOOKED)/libplugin_lazy.so $(HOOKED)/libplugin_now.so $(HOOKED)/libinterposer.so

# No other goal needs a C++ compiler.
test: $(HOOKED)/liboperators.so

$(HOOKED)/hooked: $(filter-out %/plugin.c %/interposer.c,$(wildcard tests/native_memory/*.[ch])) agent/shared/native_memory_wire.h | toolchain
	@mkdir -p $(@D)
	$(call show,LINK)$(CC) $(HOOKED_FLAGS) -O1 -pie $(filter %.c,$^) -pthread -ldl -o $@

$(HOOKED)/libplugin_lazy.so: BINDING = -Wl,-z,lazy
$(HOOKED)/libplugin_now.so: BINDING = -fno-plt -Wl,-z,relro,-z,now
$(HOOKED)/libplugin_%.so: tests/native_memory/plugin.c | toolchain
	@mkdir -p $(@D)
	$(call show,LINK)$(CC) $(HOOKED_FLAGS) -O0 -shared $(BINDING) $< -o $@

$(HOOKED)/libinterposer.so: tests/native_memory/interposer.c | toolchain
	@mkdir -p $(@D)
	$(call show,LINK)$(CC) $(HOOKED_FLAGS) -O1 -shared $< -ldl -o $@

$(HOOKED)/liboperators.so: tests/native_memory/operators.cc | toolchain
	@mkdir -p $(@D)
	$(call show,CXX)$(CXX) -std=c++17 -Wall -Wextra -O0 -shared -fPIC $< -o $@
