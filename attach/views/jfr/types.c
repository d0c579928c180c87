#include "attach/views/jfr/types.h"

/* clang-format off */

#define START { "startTime", "Start Time", JFR_LONG, JFR_AT_TICKS }
#define DURATION { "duration", "Duration", JFR_LONG, JFR_TICKS }
/* As a duration, this would make JMC lose and repeat events, since many begin and end together; see waits.c. */
#define SPAN { "span", "Time Covered", JFR_LONG, JFR_TICKS }
#define INTERVAL { "interval", "Time Since the Last Reading", JFR_LONG, JFR_TICKS }
#define THREAD { "eventThread", "Event Thread", JFR_THREAD }
#define STACK { "stackTrace", "Stack Trace", JFR_STACK_TRACE }
#define PID { "pid", "Process Identifier", JFR_LONG }
#define SAFEPOINT_ID { "safepointId", "Safepoint Identifier", JFR_LONG }
#define GC_ID { "gcId", "GC Identifier", JFR_INT }
#define OBJECT_CLASS { "objectClass", "Object Class", JFR_CLASS }
#define WEIGHT(unit) { "weight", "Sample Weight", JFR_LONG, unit }
#define WAIT_LENGTH { "waitLength", "Estimated Length of the Single Wait", JFR_LONG, JFR_TICKS }
#define LOCK_CLASS { "lockClass", "Lock Class", JFR_CLASS }

#define JVM "Java Virtual Machine"
#define APPLICATION { "Java Application" }
#define SAFEPOINTS { JVM, "Runtime", "Safepoint" }
#define COLLECTOR { JVM, "GC", "Collector" }
#define OURS { "perf-java" }

/* Some readers take the fields of threads, classes, methods, frames, samples, monitor enters and parks by
 * their position, so those keep the JDK's order, and also the fields that we never know. Elsewhere such a
 * field stays only if `jfr view` or JMC's rules ask for it. */
const struct jfr_type jfr_types[JFR_TYPE_COUNT] = {
    /* Pyroscope refuses a file without short, float and ClassLoader. */
    [JFR_BOOLEAN] = { "boolean" },
    [JFR_SHORT] = { "short" },
    [JFR_INT] = { "int" },
    [JFR_LONG] = { "long" },
    [JFR_FLOAT] = { "float" },
    [JFR_STRING] = { "java.lang.String" },
    [JFR_STACK_FRAME] = { "jdk.types.StackFrame", .fields = {
        { "method", "Java Method", JFR_METHOD },
        { "lineNumber", "Line Number", JFR_INT },
        { "bytecodeIndex", "Bytecode Index", JFR_INT },
        { "type", "Frame Type", JFR_FRAME_TYPE } } },

    [JFR_SYMBOL] = { "jdk.types.Symbol", "Symbol", .fields = { { "string", "String", JFR_STRING } } },
    [JFR_THREAD_GROUP] = { "jdk.types.ThreadGroup", "Thread Group", .fields = {
        { "parent", "Parent", JFR_THREAD_GROUP },
        { "name", "Name", JFR_STRING } } },
    [JFR_THREAD] = { "java.lang.Thread", "Thread", .fields = {
        { "osName", "OS Thread Name", JFR_STRING },
        { "osThreadId", "OS Thread Id", JFR_LONG },
        { "javaName", "Java Thread Name", JFR_STRING },
        { "javaThreadId", "Java Thread Id", JFR_LONG },
        { "group", "Java Thread Group", JFR_THREAD_GROUP },
        { "virtual", "Virtual Thread", JFR_BOOLEAN } } },
    [JFR_THREAD_STATE] = { "jdk.types.ThreadState", "Java Thread State", .fields = {
        { "name", "Name", JFR_STRING } } },
    [JFR_CLASS_LOADER] = { "jdk.types.ClassLoader", "Java Class Loader", .fields = {
        { "type", "Type", JFR_CLASS },
        { "name", "Name", JFR_SYMBOL } } },
    [JFR_PACKAGE] = { "jdk.types.Package", "Package", .fields = { { "name", "Name", JFR_SYMBOL } } },
    [JFR_CLASS] = { "java.lang.Class", "Java Class", .fields = {
        { "classLoader", "Class Loader", JFR_CLASS_LOADER },
        { "name", "Name", JFR_SYMBOL },
        { "package", "Package", JFR_PACKAGE },
        { "modifiers", "Access Modifiers", JFR_INT } } },
    [JFR_METHOD] = { "jdk.types.Method", "Java Method", .fields = {
        { "type", "Type", JFR_CLASS },
        { "name", "Name", JFR_SYMBOL },
        { "descriptor", "Descriptor", JFR_SYMBOL },
        { "modifiers", "Access Modifiers", JFR_INT },
        { "hidden", "Hidden", JFR_BOOLEAN } } },
    [JFR_FRAME_TYPE] = { "jdk.types.FrameType", "Frame type", .fields = {
        { "description", "Description", JFR_STRING } } },
    [JFR_STACK_TRACE] = { "jdk.types.StackTrace", "Stacktrace", .fields = {
        { "truncated", "Truncated", JFR_BOOLEAN },
        { "frames", "Stack Frames", JFR_STACK_FRAME, .is_array = true } } },

    [JFR_LABEL] = { "jdk.jfr.Label", .fields = { { "value", .type = JFR_STRING } } },
    [JFR_CATEGORY] = { "jdk.jfr.Category", .fields = { { "value", .type = JFR_STRING, .is_array = true } } },
    [JFR_CONTENT_TYPE] = { "jdk.jfr.ContentType" },
    [JFR_TIMESTAMP] = { "jdk.jfr.Timestamp", "Timestamp", .fields = { { "value", .type = JFR_STRING } } },
    [JFR_TIMESPAN] = { "jdk.jfr.Timespan", "Timespan", .fields = { { "value", .type = JFR_STRING } } },
    [JFR_DATA_AMOUNT] = { "jdk.jfr.DataAmount", "Data Amount", .fields = { { "value", .type = JFR_STRING } } },
    [JFR_MEMORY_ADDRESS] = { "jdk.jfr.MemoryAddress", "Memory Address" },

    [JFR_EXECUTION_SAMPLE] = { "jdk.ExecutionSample", "Method Profiling Sample", { JVM, "Profiling" }, {
        START,
        { "sampledThread", "Thread", JFR_THREAD },
        STACK,
        { "state", "Thread State", JFR_THREAD_STATE } } },
    [JFR_ALLOCATION_SAMPLE] = { "jdk.ObjectAllocationSample", "Object Allocation Sample", APPLICATION, {
        START, THREAD, STACK, OBJECT_CLASS, WEIGHT(JFR_BYTES) } },
    [JFR_MONITOR_ENTER] = { "jdk.JavaMonitorEnter", "Java Monitor Blocked", APPLICATION, {
        START, DURATION, THREAD, STACK,
        { "monitorClass", "Monitor Class", JFR_CLASS },
        { "previousOwner", "Previous Monitor Owner", JFR_THREAD },
        { "address", "Monitor Address", JFR_LONG, JFR_ADDRESS } } },
    [JFR_MONITOR_WAIT] = { "jdk.JavaMonitorWait", "Java Monitor Wait", APPLICATION, {
        START, DURATION, THREAD, STACK } },
    [JFR_THREAD_PARK] = { "jdk.ThreadPark", "Java Thread Park", APPLICATION, {
        START, DURATION, THREAD, STACK,
        { "parkedClass", "Class Parked On", JFR_CLASS },
        { "timeout", "Park Timeout", JFR_LONG, JFR_TICKS },
        { "until", "Park Until", JFR_LONG, JFR_AT_EPOCH_MILLISECONDS },
        { "address", "Address of Object Parked", JFR_LONG, JFR_ADDRESS } } },
    [JFR_THREAD_SLEEP] = { "jdk.ThreadSleep", "Java Thread Sleep", APPLICATION, {
        START, DURATION, THREAD, STACK } },

    /* The JDK's own have no pid, as its files are of one JVM. */
    [JFR_SAFEPOINT_BEGIN] = { "jdk.SafepointBegin", "Safepoint Begin", SAFEPOINTS, {
        START, DURATION, SAFEPOINT_ID,
        { "totalThreadCount", "Total Threads", JFR_INT },
        { "jniCriticalThreadCount", "JNI Critical Threads", JFR_INT },
        PID } },
    [JFR_SAFEPOINT_SYNCHRONIZATION] = { "jdk.SafepointStateSynchronization", "Safepoint State Synchronization",
        SAFEPOINTS, { START, DURATION, SAFEPOINT_ID, PID } },
    [JFR_SAFEPOINT_END] = { "jdk.SafepointEnd", "Safepoint End", SAFEPOINTS, {
        START, DURATION, SAFEPOINT_ID, PID } },
    [JFR_VM_OPERATION] = { "jdk.ExecuteVMOperation", "VM Operation", { JVM, "Runtime" }, {
        START, DURATION,
        { "operation", "Operation", JFR_SYMBOL },
        { "safepoint", "At Safepoint", JFR_BOOLEAN },
        SAFEPOINT_ID, PID,
        { "caller", "Caller", JFR_THREAD } } },
    [JFR_COLLECTION] = { "jdk.GarbageCollection", "Garbage Collection", COLLECTOR, {
        START, DURATION, GC_ID,
        { "name", "Name", JFR_SYMBOL },
        { "cause", "Cause", JFR_SYMBOL },
        { "sumOfPauses", "Sum of Pauses", JFR_LONG, JFR_TICKS },
        { "longestPause", "Longest Pause", JFR_LONG, JFR_TICKS },
        PID } },
    [JFR_COLLECTION_PAUSE] = { "jdk.GCPhasePause", "GC Phase Pause", { JVM, "GC", "Phases" }, {
        START, DURATION, GC_ID,
        { "name", "Name", JFR_SYMBOL },
        PID } },

    /* These three have no events. `jfr view gc` refuses a file that does not declare them. */
    [JFR_YOUNG_COLLECTION] = { "jdk.YoungGarbageCollection", "Young Garbage Collection", COLLECTOR, {
        START, DURATION, GC_ID } },
    [JFR_OLD_COLLECTION] = { "jdk.OldGarbageCollection", "Old Garbage Collection", COLLECTOR, {
        START, DURATION, GC_ID } },
    [JFR_HEAP_SUMMARY] = { "jdk.GCHeapSummary", "Heap Summary", { JVM, "GC", "Heap" }, {
        START, GC_ID,
        { "when", "When", JFR_SYMBOL },
        { "heapUsed", "Heap Used", JFR_LONG, JFR_BYTES } } },

    [JFR_HEAP_USAGE] = { "jdk.GCHeapMemoryUsage", "GC Heap Memory Usage", { JVM, "Heap" }, {
        START,
        { "used", "Heap Used", JFR_LONG, JFR_BYTES },
        { "max", "Heap Max", JFR_LONG, JFR_BYTES } } },
    [JFR_RESIDENT_SIZE] = { "jdk.ResidentSetSize", "Resident Set Size", { JVM, "Memory" }, {
        START,
        { "size", "Resident Set Size", JFR_LONG, JFR_BYTES } } },
    [JFR_JVM_INFORMATION] = { "jdk.JVMInformation", "JVM Information", { JVM }, {
        START,
        { "jvmName", "JVM Name", JFR_STRING },
        { "jvmVersion", "JVM Version", JFR_STRING },
        { "jvmArguments", "JVM Command Line Arguments", JFR_STRING },
        { "javaArguments", "Java Application Arguments", JFR_STRING },
        { "jvmStartTime", "JVM Start Time", JFR_LONG, JFR_AT_EPOCH_MILLISECONDS },
        PID,
        { "container", "Container", JFR_STRING } } },
    [JFR_ACTIVE_SETTING] = { "jdk.ActiveSetting", "Recording Setting", { "Flight Recorder" }, {
        START,
        { "id", "Event Id", JFR_LONG },
        { "name", "Setting Name", JFR_STRING },
        { "value", "Setting Value", JFR_STRING } } },

    [JFR_WALL_SAMPLE] = { "perfjava.WallSample", "Wall Time Sample", OURS, {
        START, SPAN, THREAD, STACK, LOCK_CLASS, WEIGHT(JFR_MILLISECONDS), WAIT_LENGTH,
        { "kind", "Kind of Time", JFR_SYMBOL } } },
    [JFR_LOCK_SAMPLE] = { "perfjava.LockSample", "Lock Wait Sample", OURS, {
        START, SPAN, THREAD, STACK, LOCK_CLASS, WEIGHT(JFR_MILLISECONDS), WAIT_LENGTH,
        { "holder", "Holder", JFR_THREAD },
        { "holderKind", "Holder's Kind of Time", JFR_SYMBOL },
        { "holderStackTrace", "Holder's Stack Trace", JFR_STACK_TRACE } } },
    [JFR_LIVE_SAMPLE] = { "perfjava.LiveObjectSample", "Live Object Sample", OURS, {
        START, THREAD, STACK, OBJECT_CLASS, WEIGHT(JFR_BYTES) } },
    [JFR_NATIVE_MEMORY_SAMPLE] = { "perfjava.NativeMemorySample", "Unfreed Native Memory Sample", OURS, {
        START, THREAD, STACK, WEIGHT(JFR_BYTES) } },
    [JFR_PERF_SAMPLE] = { "perfjava.PerfSample", "Sample of a perf Event", OURS, {
        START, THREAD, STACK,
        { "event", "Event", JFR_SYMBOL },
        WEIGHT(JFR_NO_UNIT) } },
    [JFR_PAUSE] = { "perfjava.Pause", "Pause", OURS, {
        START, DURATION, PID,
        { "timeToSafepoint", "Time to Safepoint", JFR_LONG, JFR_TICKS },
        { "operation", "Operation", JFR_SYMBOL },
        { "cause", "Cause", JFR_SYMBOL },
        { "safepoints", "Safepoints", JFR_LONG },
        { "coarse", "From the JVM's Counters", JFR_BOOLEAN },
        { "lateThread", "Late Thread", JFR_SYMBOL },
        { "stackTrace", "Late Thread's Stack Trace", JFR_STACK_TRACE } } },
    [JFR_GAUGES] = { "perfjava.Gauges", "Gauges", OURS, {
        START, INTERVAL, PID,
        { "heapUsed", "Heap Used", JFR_LONG, JFR_BYTES },
        { "heapKept", "Heap Outside Eden", JFR_LONG, JFR_BYTES },
        { "heapMax", "Heap Max", JFR_LONG, JFR_BYTES },
        { "residentSize", "Resident Set Size", JFR_LONG, JFR_BYTES },
        { "threads", "Threads", JFR_LONG },
        { "age", "Age of the Process", JFR_LONG, JFR_TICKS },
        { "quota", "CPU Quota in Thousandths of a CPU", JFR_LONG },
        { "allocated", "Allocated", JFR_LONG, JFR_BYTES },
        { "compileTime", "Compile Time", JFR_LONG, JFR_TICKS },
        { "periods", "Periods of the Quota", JFR_LONG },
        { "throttledPeriods", "Throttled Periods", JFR_LONG },
        { "throttledTime", "Throttled Time", JFR_LONG, JFR_TICKS } } },
    [JFR_POOL_ALLOCATION] = { "perfjava.PoolAllocation", "Allocation by Thread Pool", OURS, {
        START, INTERVAL, PID,
        { "pool", "Pool", JFR_SYMBOL },
        { "heaviestThread", "Heaviest Thread", JFR_SYMBOL },
        { "allocated", "Allocated", JFR_LONG, JFR_BYTES } } },
    [JFR_RECORDING] = { "perfjava.Recording", "Recording", OURS, {
        START, DURATION,
        { "host", "Host", JFR_STRING },
        { "selection", "Selection", JFR_STRING } } },
    [JFR_CAVEAT] = { "perfjava.Caveat", "Caveat", OURS, {
        START,
        { "text", "Text", JFR_STRING } } },
};

/* clang-format on */
