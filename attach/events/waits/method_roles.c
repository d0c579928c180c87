#include "attach/events/waits/method_roles.h"

#include <fnmatch.h>
#include <stddef.h>

#include "attach/base/collections.h"

#define PATTERNS(...) ((const char *const[]){ __VA_ARGS__, NULL })
#define CONCURRENT "java.util.concurrent."

/* The first pattern that fits counts. Libraries are often moved into another package, so theirs have none. */
static const struct {
    enum method_role role;
    const char *const *patterns;
} rules[] = {
    { ROLE_COLLECTION, PATTERNS("java.lang.Runtime.gc") },
    { ROLE_ACCEPT, PATTERNS("sun.nio.ch.*.accept*", "sun.nio.ch.*.timedAccept", "java.net.*.socketAccept") },
    { ROLE_SELECT, PATTERNS("sun.nio.ch.EPoll.wait", "*.epollWait*", "sun.nio.ch.PollArrayWrapper.poll0",
                            "sun.nio.ch.PollSelectorImpl.poll", "sun.nio.fs.LinuxWatchService.poll",
                            "*.Native.ioUringEnter") },
    { ROLE_NETWORK,
      PATTERNS("java.net.Socket*putStream.socket*", "java.net.*SocketImpl.*", "java.net.Inet?AddressImpl.*",
               "sun.nio.ch.Net.*", "sun.nio.ch.SocketDispatcher.*", "sun.nio.ch.SocketChannelImpl.*",
               "sun.nio.ch.Datagram*", "sun.nio.ch.UnixDomainSockets.*") },
    { ROLE_FILE, PATTERNS("java.io.File*putStream.*", "java.io.RandomAccessFile.*",
                          "java.io.FileDescriptor.*", "java.io.UnixFileSystem.*",
                          "sun.nio.ch.*FileDispatcherImpl.*", "sun.nio.fs.UnixNativeDispatcher.*") },
    { ROLE_SLEEP, PATTERNS("java.lang.Thread.sleep*", CONCURRENT "TimeUnit.sleep") },
    { ROLE_PARK,
      PATTERNS("*.misc.Unsafe.park", CONCURRENT "locks.LockSupport.park*", "java.lang.VirtualThread.park*",
               "j*.parkVirtualThread", "jdk.internal.misc.VirtualThreads.park*") },
    { ROLE_OBJECT_WAIT, PATTERNS("java.lang.Object.wait*") },
    { ROLE_CONDITION, PATTERNS(CONCURRENT "locks.Abstract*$ConditionObject.*") },
    { ROLE_ACQUIRE, PATTERNS(CONCURRENT "locks.Abstract*Synchronizer.acquire",
                             CONCURRENT "locks.Abstract*Synchronizer.acquireQueued") },
    { ROLE_REENTRANT_LOCK, PATTERNS(CONCURRENT "locks.ReentrantLock[.$]*") },
    { ROLE_READ_WRITE_LOCK, PATTERNS(CONCURRENT "locks.ReentrantReadWriteLock[.$]*") },
    { ROLE_STAMPED_LOCK, PATTERNS(CONCURRENT "locks.StampedLock[.$]*") },
    { ROLE_AWAITS_WORK,
      PATTERNS("*Executor.getTask", "*.takeTask", "*.awaitWork", "*.idleJobPoll", "*.waitForTask",
               "*.reservedWait", "*.waitForNextTick", "*ForkJoinPool.runWorker", "*ForkJoinPool.scan",
               "*EnhancedQueueExecutor$*ThreadNode.park", "*EnhancedQueueExecutor$ThreadBody.run",
               "*CoroutineScheduler$Worker.park", "*WaitStrategy.waitFor", "*.StandardServer.await",
               "java.util.TimerThread.mainLoop", CONCURRENT "DelayScheduler.loop",
               "java.lang.ref.*ReferenceQueue.*", "java.lang.ref.Reference.waitForReferencePendingList",
               "java.lang.*Process*.waitForProcessExit*",
               "java.lang.VirtualThread.takeVirtualThreadListToUnblock",
               "sun.nio.fs.AbstractWatchService.take") },
    { ROLE_TAKE, PATTERNS("*Queue.take", "*Queue.poll", "*Deque.take*", "*Deque.poll*") },
    { ROLE_HELPER,
      PATTERNS(CONCURRENT "locks.Abstract*", CONCURRENT "ForkJoinPool.*Block", CONCURRENT "*Queue$*",
               CONCURRENT "*Queue.await*", CONCURRENT "*Queue.xfer*", CONCURRENT "TimeUnit.timedWait") },
    { ROLE_RUNS_TASK, PATTERNS("*Executor.runWorker", CONCURRENT "FutureTask.run*",
                               CONCURRENT "ForkJoinTask.doExec", "java.util.TimerThread.run",
                               "java.lang.VirtualThread.run*", "jdk.internal.vm.Continuation.*") },
    { ROLE_PIPE, PATTERNS("sun.nio.ch.SourceChannelImpl.*", "sun.nio.ch.SinkChannelImpl.*") },
    { ROLE_JDK, PATTERNS("java.*", "javax.*", "jdk.*", "sun.*", "com.sun.jmx.*", "com.sun.jndi.*") },
    { ROLE_ENTRY, PATTERNS("*.run", "*.call", "*.main", "*.lambda$*", "*$$Lambda*", "*.access$*") },
    { ROLE_TRANSFER, PATTERNS("*.read", "*.write", "*.connect", "*.doIO") },
    { ROLE_BORROW, PATTERNS("*.borrow*", "*.acquire*", "*.lease*", "*.check[Oo]ut*", "*Connection") },
};

enum method_role method_role_of(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        for (const char *const *pattern = rules[i].patterns; *pattern; pattern++)
            if (fnmatch(*pattern, name, 0) == 0)
                return rules[i].role;
    return ROLE_APPLICATION;
}
