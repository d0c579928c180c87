#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "attach/events/waits/causes/contention.h"
#include "attach/events/waits/causes/kernel_wait.h"
#include "attach/events/waits/causes/wait_site.h"
#include "tests/unit/support.h"

#define JUC "java.util.concurrent."
#define PARK "jdk.internal.misc.Unsafe.park", JUC "locks.LockSupport.park"
#define AWAIT PARK, JUC "locks.AbstractQueuedSynchronizer$ConditionObject.await"
#define TAKE AWAIT, JUC "LinkedBlockingQueue.take"
#define ACQUIRE PARK, JUC "locks.AbstractQueuedSynchronizer.acquire"
#define THREAD "java.lang.Thread.run"
#define POOL JUC "ThreadPoolExecutor.runWorker", JUC "ThreadPoolExecutor$Worker.run", THREAD

#define SITE(...) site_of((const char *const[]){ __VA_ARGS__, NULL })

static struct wait_site *site_of(const char *const *names)
{
    static struct wait_site site;
    site = (struct wait_site){ 0 };
    while (*names && wait_site_add(&site, method_role_of(*names)))
        names++;
    site.is_whole = !*names;
    return &site;
}

static const char *lock_of(const char *class, bool has_owner)
{
    static char name[NAME_PART_MAX + 1];
    return contention_names_lock(class, has_owner, name) ? name : "none";
}

TEST(only_a_wait_for_a_lock_is_contention)
{
    ck_assert_str_eq(lock_of(JUC "locks.ReentrantLock$FairSync", false), JUC "locks.ReentrantLock");
    ck_assert_str_eq(lock_of(JUC "locks.AbstractQueuedSynchronizer$ConditionObject", false), "none");
    ck_assert_str_eq(lock_of("a.Mutex$Sync", true), "a.Mutex$Sync");
    ck_assert_str_eq(lock_of("a.Latch$Sync", false), "none");
}

TEST(the_frames_alone_show_a_lock_of_the_jdk)
{
    const char *class;
    ck_assert(wait_site_parks_for_lock(SITE(ACQUIRE, JUC "locks.ReentrantLock$Sync.lock", "a.B.c"), &class));
    ck_assert_str_eq(class, JUC "locks.ReentrantLock");
    ck_assert(
        wait_site_parks_for_lock(
            SITE(ACQUIRE, JUC "locks.AbstractQueuedSynchronizer$ConditionObject.await", "a.B.c"), &class) &&
        !class);
    ck_assert(!wait_site_parks_for_lock(SITE(ACQUIRE, JUC "CountDownLatch.await", "a.B.c"), &class));
    ck_assert(!wait_site_parks_for_lock(SITE(TAKE, "a.B.c"), &class));
}

TEST(a_worker_without_work_is_idle)
{
    ck_assert(wait_site_awaits_work(SITE(TAKE, JUC "ThreadPoolExecutor.getTask", POOL)));
    ck_assert(wait_site_awaits_work(SITE(TAKE, "org.apache.tomcat.util.threads.TaskQueue.take",
                                         "org.apache.tomcat.util.threads.ThreadPoolExecutor.getTask")));
    ck_assert(
        wait_site_awaits_work(SITE(AWAIT, "org.eclipse.jetty.util.BlockingArrayQueue.poll",
                                   "org.eclipse.jetty.util.thread.QueuedThreadPool$Runner.idleJobPoll")));
    ck_assert(wait_site_awaits_work(SITE(PARK, JUC "ForkJoinPool.runWorker")));
    ck_assert(wait_site_awaits_work(
        SITE(ACQUIRE, JUC "Semaphore.tryAcquire",
             "org.eclipse.jetty.util.thread.ReservedThreadExecutor$ReservedThread.waitForTask")));
    ck_assert(wait_site_awaits_work(SITE("java.lang.Object.wait", "java.util.TimerThread.mainLoop")));
    ck_assert(wait_site_awaits_work(SITE(TAKE, "a.Mailer.loop", "a.Mailer.run", THREAD)));
    ck_assert(wait_site_awaits_work(SITE(TAKE, "a.Mailer.lambda$start$0", "a.Mailer$$Lambda.run", POOL)));
    ck_assert(
        wait_site_awaits_work(SITE("java.lang.Thread.sleep", "sun.net.www.http.KeepAliveCache.run", THREAD)));
}

TEST(a_request_that_waits_is_not_idle)
{
    ck_assert(!wait_site_awaits_work(SITE(TAKE, "a.Pool.get", "a.Shop.handle", "a.Shop.run", THREAD)));
    ck_assert(!wait_site_awaits_work(SITE(TAKE, "a.Pool.borrow", "a.Shop.run", THREAD)));
    ck_assert(!wait_site_awaits_work(SITE(TAKE, "a.Shop.handle", "a.Shop$$Lambda.run", POOL)));
    ck_assert(!wait_site_awaits_work(SITE(AWAIT, JUC "ArrayBlockingQueue.put", "a.Shop.run", THREAD)));
    ck_assert(!wait_site_awaits_work(SITE(TAKE, JUC "ExecutorCompletionService.take", "a.Shop.run", THREAD)));
    ck_assert(!wait_site_awaits_work(SITE(PARK, JUC "FutureTask.get", "a.Shop.run", THREAD)));
    ck_assert(!wait_site_awaits_work(
        SITE("java.lang.Thread.sleep", "a.Job.run", "java.util.TimerThread.mainLoop")));
    ck_assert(!wait_site_awaits_work(
        SITE(PARK, JUC "ForkJoinTask.join", JUC "ForkJoinTask.doExec", JUC "ForkJoinPool.runWorker")));
    ck_assert(!wait_site_awaits_work(SITE(AWAIT, "a.Batch.waitForTask", "a.Shop.run", THREAD)));
    ck_assert(!wait_site_awaits_work(SITE(ACQUIRE, JUC "Semaphore.acquire", "a.Shop.run", THREAD)));
    struct wait_site *broken = SITE(TAKE, "a.Mailer.run");
    broken->is_whole = false;
    ck_assert(!wait_site_awaits_work(broken));
}

TEST(a_socket_is_the_network_unless_it_waits_for_work)
{
    ck_assert_int_eq(wait_site_native_state(
                         SITE("sun.nio.ch.FileDispatcherImpl.read0", "sun.nio.ch.SocketDispatcher.read")),
                     STATE_NETWORK);
    ck_assert_int_eq(wait_site_native_state(SITE("java.net.Inet6AddressImpl.lookupAllHostAddr")),
                     STATE_NETWORK);
    ck_assert_int_eq(wait_site_native_state(SITE("sun.nio.ch.Net.poll", "sun.nio.ch.NioSocketImpl.park",
                                                 "sun.nio.ch.NioSocketImpl.timedAccept")),
                     STATE_IDLE);
    ck_assert_int_eq(wait_site_native_state(SITE("io.netty.channel.epoll.Native.epollWait0", "a.Loop.run")),
                     STATE_IDLE);
    ck_assert_int_eq(wait_site_native_state(SITE("sun.nio.ch.EPoll.wait", "a.Pool.select", "a.Stream.read")),
                     STATE_NETWORK);
    ck_assert_int_eq(wait_site_native_state(SITE("java.io.FileDescriptor.sync0")), STATE_DISK);
    ck_assert_int_eq(wait_site_native_state(SITE("java.io.FileInputStream.readBytes")), STATE_OTHER_WAIT);
}

TEST(a_kernel_in_doubt_tells_a_disk_by_its_function_or_state)
{
    ck_assert_int_eq(kernel_wait_of(&(struct resting_thread){ .kernel_state = 'D' }, false), KERNEL_DISK);
    ck_assert_int_eq(kernel_wait_of(&(struct resting_thread){ .kernel_state = 'S' }, true), KERNEL_OTHER);
    struct resting_thread thread = { .kernel_state = 'S', .kernel_function = "request_wait_answer" };
    ck_assert_int_eq(kernel_wait_of(&thread, true), KERNEL_DISK);
    thread = (struct resting_thread){ .kernel_state = 'D', .kernel_function = "rwsem_down_read_slowpath" };
    ck_assert_int_eq(kernel_wait_of(&thread, true), KERNEL_DISK);
    ck_assert_int_eq(kernel_wait_of(&thread, false), KERNEL_OTHER);
    thread = (struct resting_thread){ .kernel_state = 'D', .kernel_function = "__refrigerator" };
    ck_assert_int_eq(kernel_wait_of(&thread, false), KERNEL_OTHER);
}

TEST(a_read_is_told_by_its_descriptor)
{
    struct process self;
    struct error err;
    int sockets[2], pipes[2];
    ck_assert(process_open(&self, getpid(), &err) == 0 && socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) == 0 &&
              pipe(pipes) == 0);
    struct resting_thread thread = { .process = &self,
                                     .tid = getpid(),
                                     .call = { true, SYS_read, { (uint64_t)sockets[0] } } };
    ck_assert_int_eq(kernel_wait_of(&thread, true), KERNEL_SOCKET);
    thread.call.arguments[0] = (uint64_t)pipes[0];
    ck_assert_int_eq(kernel_wait_of(&thread, true), KERNEL_OTHER);
    thread.call.arguments[0] = (uint64_t)self.proc;
    ck_assert_int_eq(kernel_wait_of(&thread, true), KERNEL_DISK);
    thread.kernel_state = 'S';
    ck_assert_int_eq(kernel_wait_of(&thread, true), KERNEL_OTHER);
    for (int i = 0; i < 2; i++)
        ck_assert(close(sockets[i]) == 0 && close(pipes[i]) == 0);
    process_close(&self);
}

#define YIELD                                                                                                \
    "jdk.internal.vm.Continuation.yield0", "jdk.internal.vm.Continuation.yield",                             \
        "java.lang.VirtualThread.yieldContinuation"
#define VIRTUAL_PARK                                                                                         \
    YIELD, "java.lang.VirtualThread.park", "java.lang.System$2.parkVirtualThread",                           \
        "java.util.concurrent.locks.LockSupport.park"
#define POLL VIRTUAL_PARK, "sun.nio.ch.Poller.pollIndirect", "sun.nio.ch.Poller.poll"
#define VIRTUAL_THREAD                                                                                       \
    "java.lang.Thread.runWith", "java.lang.VirtualThread.run",                                               \
        "java.lang.VirtualThread$VThreadContinuation$1.run", "jdk.internal.vm.Continuation.enter0",          \
        "jdk.internal.vm.Continuation.enter"
#define UNMOUNTED(...) wait_site_unmounted_state(SITE(__VA_ARGS__, VIRTUAL_THREAD))

TEST(an_unmounted_thread_has_the_kind_that_a_platform_thread_would)
{
    ck_assert_int_eq(
        UNMOUNTED(POLL, "sun.nio.ch.NioSocketImpl.park", "sun.nio.ch.NioSocketImpl.implRead", "a.B.c"),
        STATE_NETWORK);
    ck_assert_int_eq(
        UNMOUNTED(POLL, "sun.nio.ch.SelChImpl.park", "sun.nio.ch.SocketChannelImpl.read", "a.B.c"),
        STATE_NETWORK);
    ck_assert_int_eq(
        UNMOUNTED(POLL, "sun.nio.ch.NioSocketImpl.park", "sun.nio.ch.NioSocketImpl.accept", "a.B.c"),
        STATE_IDLE);
    ck_assert_int_eq(
        UNMOUNTED(POLL, "sun.nio.ch.SelChImpl.park", "sun.nio.ch.SourceChannelImpl.read", "a.B.c"),
        STATE_OTHER_WAIT);
    ck_assert_int_eq(UNMOUNTED(POLL, "sun.nio.ch.EPollSelectorImpl.untimedPoll", "a.B.c"), STATE_IDLE);
    ck_assert_int_eq(
        UNMOUNTED(POLL, "sun.nio.ch.Poller.subPollerLoop", "java.util.concurrent.FutureTask.run"),
        STATE_IDLE);
    ck_assert_int_eq(
        UNMOUNTED(VIRTUAL_PARK, "java.util.concurrent.LinkedBlockingQueue.take", "a.B.consume", "a.B.run"),
        STATE_IDLE);
    ck_assert_int_eq(UNMOUNTED(VIRTUAL_PARK, "java.util.concurrent.LinkedBlockingQueue.take", "a.B.handle",
                               "a.B.call", "java.util.concurrent.FutureTask.run"),
                     STATE_OTHER_WAIT);
    ck_assert_int_eq(UNMOUNTED(VIRTUAL_PARK, "java.util.concurrent.Semaphore.acquire", "a.B.run"),
                     STATE_OTHER_WAIT);
    ck_assert_int_eq(UNMOUNTED(YIELD, "java.lang.VirtualThread.parkNanos",
                               "java.lang.VirtualThread.sleepNanos", "java.lang.Thread.sleep", "a.B.run"),
                     STATE_OTHER_WAIT);
}
