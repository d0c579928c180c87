#include "attach/events/waits/causes/method_roles.h"

#include <fnmatch.h>
#include <stddef.h>

#include "attach/base/collections.h"

#define PATTERNS(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* The first pattern that fits counts. Libraries are often moved into another package, so theirs have none. */
static const struct {
    enum method_role role;
    const char *const *patterns;
} rules[] = {
    { ROLE_COLLECTION, PATTERNS("java.lang.Runtime.gc") },
    { ROLE_ACCEPT, PATTERNS("sun.nio.ch.*.accept*", "sun.nio.ch.*.timedAccept", "java.net.*.socketAccept") },
    { ROLE_SELECT, PATTERNS("sun.nio.ch.EPoll.wait", "*.epollWait*", "sun.nio.ch.PollArrayWrapper.poll0",
                            "sun.nio.ch.PollSelectorImpl.poll", "sun.nio.fs.LinuxWatchService.poll",
                            "*.Native.ioUringEnter", "sun.nio.ch.EPollSelectorImpl.*imedPoll") },
    { ROLE_NETWORK,
      PATTERNS("java.net.Socket*putStream.socket*", "java.net.*SocketImpl.*", "java.net.Inet?AddressImpl.*",
               "sun.nio.ch.Net.*", "sun.nio.ch.SocketDispatcher.*", "sun.nio.ch.SocketChannelImpl.*",
               "sun.nio.ch.Datagram*", "sun.nio.ch.UnixDomainSockets.*") },
    { ROLE_DISK, PATTERNS("java.io.FileDescriptor.sync*", "sun.nio.ch.*FileDispatcherImpl.force0",
                          "sun.nio.ch.*FileDispatcherImpl.pread0", "sun.nio.ch.*FileDispatcherImpl.pwrite0",
                          "java.nio.Mapped*.force0") },
    { ROLE_FILE,
      PATTERNS("java.io.File*putStream.*", "java.io.RandomAccessFile.*", "java.io.UnixFileSystem.*",
               "sun.nio.ch.*FileDispatcherImpl.*", "sun.nio.fs.UnixNativeDispatcher.*") },
    { ROLE_SLEEP, PATTERNS("java.lang.Thread.sleep*", "java.util.concurrent.TimeUnit.sleep") },
    { ROLE_PARK, PATTERNS("*.misc.Unsafe.park", "java.util.concurrent.locks.LockSupport.park*",
                          "java.lang.VirtualThread.park*", "j*.parkVirtualThread",
                          "jdk.internal.misc.VirtualThreads.park*") },
    { ROLE_OBJECT_WAIT, PATTERNS("java.lang.Object.wait*") },
    { ROLE_CONDITION, PATTERNS("java.util.concurrent.locks.Abstract*$ConditionObject.*") },
    { ROLE_ACQUIRE, PATTERNS("java.util.concurrent.locks.Abstract*Synchronizer.acquire",
                             "java.util.concurrent.locks.Abstract*Synchronizer.acquireQueued") },
    { ROLE_REENTRANT_LOCK, PATTERNS("java.util.concurrent.locks.ReentrantLock[.$]*") },
    { ROLE_READ_WRITE_LOCK, PATTERNS("java.util.concurrent.locks.ReentrantReadWriteLock[.$]*") },
    { ROLE_STAMPED_LOCK, PATTERNS("java.util.concurrent.locks.StampedLock[.$]*") },
    { ROLE_AWAITS_WORK,
      PATTERNS("*Executor.getTask", "*Executor.takeTask", "*Pool.awaitWork", "*.idleJobPoll",
               "*ReservedThread.waitForTask", "*ReservedThread.reservedWait", "*.waitForNextTick",
               "*ForkJoinPool.runWorker", "*ForkJoinPool.scan", "*EnhancedQueueExecutor$*ThreadNode.park",
               "*EnhancedQueueExecutor$ThreadBody.run", "*CoroutineScheduler$Worker.park",
               "*WaitStrategy.waitFor", "*.StandardServer.await", "java.util.TimerThread.mainLoop",
               "java.util.concurrent.DelayScheduler.loop", "java.lang.ref.*ReferenceQueue.*",
               "java.lang.ref.Reference.waitForReferencePendingList",
               "java.lang.*Process*.waitForProcessExit*",
               "java.lang.VirtualThread.takeVirtualThreadListToUnblock",
               "sun.nio.fs.AbstractWatchService.take", "sun.nio.ch.Poller*.*ollerLoop") },
    { ROLE_POLLER, PATTERNS("sun.nio.ch.Poller*.poll*", "sun.nio.ch.*.park") },
    { ROLE_TAKE, PATTERNS("*Queue.take", "*Queue.poll", "*Deque.take*", "*Deque.poll*") },
    { ROLE_HELPER, PATTERNS("java.util.concurrent.locks.Abstract*",
                            "java.util.concurrent.ForkJoinPool.*Block", "java.util.concurrent.*Queue$*",
                            "java.util.concurrent.*Queue.await*", "java.util.concurrent.*Queue.xfer*",
                            "java.util.concurrent.TimeUnit.timedWait", "java.util.concurrent.Semaphore.*") },
    { ROLE_RUNS_TASK, PATTERNS("*Executor.runWorker", "java.util.concurrent.FutureTask.run*",
                               "java.util.concurrent.ForkJoinTask.doExec", "java.util.TimerThread.run",
                               "java.lang.VirtualThread.runContinuation") },
    { ROLE_YIELD,
      PATTERNS("jdk.internal.vm.Continuation.*[Yy]ield*", "java.lang.VirtualThread.yieldContinuation") },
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
