#include "attach/views/name_kind.h"
#include "attach/views/stable_name.h"
#include "tests/unit/support.h"

static void assert_kinds(const char *const *names, size_t count, enum frame_kind kind)
{
    for (size_t i = 0; i < count; i++)
        ck_assert_msg(name_kind(names[i]) == kind, "%s is of kind %d", names[i], name_kind(names[i]));
}

TEST(java_is_known_in_the_spelling_of_each_tool)
{
    static const char *const names[] = {
        "Tally.count",
        "Tally.count:30",
        "Tally.<init>",
        "java/lang/String.hashCode",
        "LTally:::count",
        "java/lang/String:::hashCode",
        "Ljava/lang/String:::hashCode()I(String.java:12)",
        "java.lang.String::hashCode",
        "Tally$Row::count",
        "Tally.count(Ljava/util/List:[I)V",
        "int Tally.count(long, java.lang.String)",
        "Tally.count->Tally.add",
        "Tally.add in Tally.count",
        "org.solr.Core.open",
        "com.coldbrew.Cup.fill",
        "shop.part.Bolt.turn",
        "shop.Cache.cold",
        "A$$Lambda$10.0x00007f0e3c001234.run",
        "A$$Lambda$1/791452441.run",
        "okio.-Base64.encode-impl",
        "shop.CartTest.adds a thing",
        "caf\xc3\xa9.Bar.m\\x1b",
    };
    assert_kinds(names, COUNT_OF(names), FRAME_JAVA);
}

TEST(dots_and_slashes_do_not_make_java_of_cpp)
{
    static const char *const names[] = {
        "A::f(B*) [clone .part.7]",
        "A::f() [clone .isra.0] [clone .cold]",
        "A::f.constprop.0",
        "A::operator/(A const&)",
        "outputStream::print(char const*, ...)",
        "log(char const*, ...)::buffer",
        "void Scale<1.5>::apply()",
        "libjvm.so`Thread::run",
        "Thread::run",
    };
    assert_kinds(names, COUNT_OF(names), FRAME_JVM);
}

TEST(nor_of_c_libraries_and_threads)
{
    static const char *const names[] = {
        "read",
        "f.part.0",
        "f.part.0.cold",
        "f.cold",
        "Unsafe_Park.cold",
        "f.lto_priv.0",
        "f.llvm.8812",
        "f(int) [clone .cold]",
        "printf(char const*, ...)",
        "memcpy@GLIBC_2.2.5",
        ".L123",
        "libz.so",
        "libc.so.6",
        "ld-2.31.so",
        "libzip.so+0x1f20",
        "/usr/lib/jvm/lib/libnio.so",
        "I2C/C2I adapters",
        "http-nio-127.0.0.1-8080-exec-1",
        "shop-akka.actor.default-dispatcher-3",
        "java-4711/4712",
        "",
        ">",
    };
    assert_kinds(names, COUNT_OF(names), FRAME_NATIVE);
}

static void assert_stable(const char *name, const char *wanted)
{
    char *stable = must_format("%s", name);
    make_name_stable(stable);
    ck_assert_str_eq(stable, wanted);
    make_name_stable(stable);
    ck_assert_str_eq(stable, wanted);
    free(stable);
}

TEST(what_changes_from_run_to_run_is_dropped)
{
    static const char *const names[][2] = {
        { "jdk.proxy2.$Proxy17.buy", "jdk.proxy.$Proxy.buy" },
        { "Lcom/sun/proxy/$Proxy3:::buy", "Lcom/sun/proxy/$Proxy:::buy" },
        { "jdk/proxy1/$Proxy0", "jdk/proxy/$Proxy" },
        { "sun.reflect.GeneratedMethodAccessor4.invoke", "sun.reflect.GeneratedMethodAccessor.invoke" },
        { "A$$EnhancerByCGLIB$$fc86c312$$FastClassByCGLIB$$986984c8_2.invoke",
          "A$$EnhancerByCGLIB$$FastClassByCGLIB.invoke" },
        { "A$$EnhancerBySpringCGLIB$$1b2c.CGLIB$buy$12", "A$$EnhancerBySpringCGLIB.CGLIB$buy" },
        { "A$$SpringCGLIB$$0.buy", "A$$SpringCGLIB.buy" },
        { "A$$SpringCGLIB$$FastClass$$1.invoke", "A$$SpringCGLIB$$FastClass.invoke" },
        { "A$$FastClassByGuice$$1240523.apply", "A$$FastClassByGuice.apply" },
        { "A$ByteBuddy$CO26T6Qj$auxiliary$5ztot4ho.call", "A$ByteBuddy$auxiliary.call" },
        { "A.buy$original$9T1jJXUL$accessor$Na4B5ueu:12", "A.buy$original$accessor:12" },
        { "A$HibernateProxy$qm1HE3vk.getId", "A$HibernateProxy.getId" },
        { "A_$$_jvst1a2_3.getId", "A_$$_jvst.getId" },
        { "A$$Lambda$10.0x00007f0e3c001234.run", "A$$Lambda.run" },
        { "a/B$$Lambda/0x00007f0e3c001234:::run", "a/B$$Lambda:::run" },
        { "A$$Lambda$10+0x0000000800c01234.1531448569.run", "A$$Lambda.run" },
        { "A$$Lambda$1/791452441.run", "A$$Lambda.run" },
        { "A$$Lambda.0x00007f0e3c001234", "A$$Lambda" },
        { "java/lang/invoke/LambdaForm$DMH.1510467688.invokeStatic",
          "java/lang/invoke/LambdaForm$DMH.invokeStatic" },
        { "a.Hidden/0x00007f0e3c001234.f->$Proxy1.g->$Proxy2.h", "a.Hidden.f->$Proxy.g->$Proxy.h" },
    };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        assert_stable(names[i][0], names[i][1]);
}

TEST(numbers_that_the_source_gives_stay)
{
    static const char *const names[] = {
        "A$1.run",          "A.lambda$main$0", "A$Proxy2Way.send",           "A.f$original$default",
        "Sha256.update:12", "A$$Lambda.run:7", "libz.so+0x0000000000001f20", "0x00007f0e3c001234",
        "pool-1-thread-2",
    };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        assert_stable(names[i], names[i]);
}
