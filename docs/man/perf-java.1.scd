perf-java(1)

# NAME

perf-java - profile a running JVM, or give Linux perf Java names

# SYNOPSIS

*perf-java* _COMMAND_ [_OPTION_...] [_ARGUMENT_...]++
*perf java* _COMMAND_ [_OPTION_...] [_ARGUMENT_...]++
*perf-java* *--help* | *--version*

# DESCRIPTION

perf sees the code that a JVM generates as bare addresses. *perf-java* names
that code in a running HotSpot JVM, in a container too, by reading its memory or
by loading an agent. It needs no JDK and no restart of the JVM. Run it as the
JVM's user or as root.

It also records CPU time, waits and memory by itself, and explains them. If a
JVM is slow, start with *perf-java why* _TARGET_.

_TARGET_ is a pid or thread id as the caller sees it, or the main class or jar
of exactly one JVM. Results go to standard output; progress and warnings go to
standard error.

*--* ends the options. With a _TARGET_ or a recording, the rest goes to perf.
Otherwise it is the command to launch.

# COMMANDS

Each command lists the options that it takes. OPTIONS describes them.

## list

*perf-java list* [*--cpu*] [*--json*]

List the running JVMs, including those in containers. PID is the pid to give
other commands, and INNER is the pid inside the container.

## check

*perf-java check* [_OPTION_...] _TARGET_

Check what would spoil a profile of this JVM, such as missing rights, JVM flags
or kernel settings, and print a remedy for each. It also warns if the JVM's
cgroup was throttled in 5% of its periods or more.

Options: *--json*, *--pid*, *--timeout*.

## why

*perf-java why* [_OPTION_...] [*-i* _FILE_]++
*perf-java why* [_OPTION_...] _TARGET_...++
*perf-java why* [_OPTION_...] *--all*++
*perf-java why* [_OPTION_...] -- _COMMAND_ [_ARG_...]

Explain what made each JVM slow, worst first: when, in which method, which
thread caused it, and a command that shows more. Then print how each thread pool
spent its time, the longest waits, and what the recording cannot tell. Steady
growth of the heap or of resident memory gets a note.

Given a _TARGET_, it first records *cpu,wall* for 10 seconds. Given a _COMMAND_,
it records until that ends.

Options: *--json*, *--input*, *--from*, *--to*, *--thread*, *--jvm*, *--with*,
*--without*, *--longer-than*, *--signatures*, *--duration*, *--freq*, *--event*,
*--interval*, *--stacks*, *--stack-size*, *--jitdump*, *--max-history*, *--all*,
*--agent*, *--no-agent*, *--force*, *--pid*, *--timeout*.

## flame

*perf-java flame* [_OPTION_...] [*-o* _FILE_] [*--base* _FILE_] [*-i* _FILE_]++
*perf-java flame* [_OPTION_...] _TARGET_... [-- _PERF_RECORD_OPTION_...]++
*perf-java flame* [_OPTION_...] *--all*++
*perf-java flame* [_OPTION_...] -- _COMMAND_ [_ARG_...]

Write a flame graph as one HTML file that works offline, by default flame.html.
Given a _TARGET_ or a _COMMAND_, it first records to perf.data. The suffix of
the output file chooses the format: see OUTPUT FORMATS.

On the page, drag on the timeline to select a time range, and open the thread
list to select JVMs, pools and threads. The keyboard shortcuts are at its foot.

Options: *--input*, *--base*, *--base-from*, *--base-to*, *--per*, *--output*,
*--marks*, *--for-upload*, *--lines*, *--from*, *--to*, *--thread*, *--jvm*,
*--with*, *--without*, *--longer-than*, *--signatures*, *--duration*, *--freq*,
*--event*, *--interval*, *--stacks*, *--stack-size*, *--jitdump*,
*--max-history*, *--all*, *--agent*, *--no-agent*, *--force*, *--pid*,
*--timeout*.

## summary

*perf-java summary* [_OPTION_...] [*--base* _FILE_] [*-i* _FILE_]++
*perf-java summary* [_OPTION_...] _TARGET_... [-- _PERF_RECORD_OPTION_...]++
*perf-java summary* [_OPTION_...] *--all*++
*perf-java summary* [_OPTION_...] -- _COMMAND_ [_ARG_...]

Print the hottest methods, call paths and threads, and a line on the JVM's
pauses, in at most 120 columns. For *wall* it adds the time in each state and
each thread pool, and for *lock* the threads that held the locks. Given a base,
it starts with the change of the total, and what grew and shrank.

Options: *--rows*, *--json*, *--fail-above*, *--input*, *--base*, *--base-from*,
*--base-to*, *--per*, *--lines*, *--from*, *--to*, *--thread*, *--jvm*,
*--with*, *--without*, *--longer-than*, *--signatures*, *--duration*, *--freq*,
*--event*, *--interval*, *--stacks*, *--stack-size*, *--jitdump*,
*--max-history*, *--all*, *--agent*, *--no-agent*, *--force*, *--pid*,
*--timeout*.

## threads

*perf-java threads* [_OPTION_...] _TARGET_

Print every thread's state and stack, with Java, native and kernel frames, and
the lock that it waits for, with its owner. Virtual threads are included.
Threads with the same stack are grouped, and deadlocks come first. It only reads
the JVM's memory, so the JVM may be hung or stopped.

By default the text names only a few threads of each pool, omits the frames
that start a thread or put it to sleep, and gives each idle group one line.

Options: *--thread*, *--java-only*, *--full*, *--json*, *--pid*, *--timeout*.

## memory

*perf-java memory* [_OPTION_...] _TARGET_

Split the JVM's resident memory into heap, metaspace, code, stacks, malloc,
files and other. Also print its direct buffers, its cgroup's limit, and the
commands that find a leak. It only reads the JVM's memory, and needs no flag.

Options: *--json*, *--pid*, *--timeout*.

## record

*perf-java record* [_OPTION_...] _TARGET_... [-- _PERF_RECORD_OPTION_...]++
*perf-java record* [_OPTION_...] *--all*++
*perf-java record* [_OPTION_...] -- _COMMAND_ [_ARG_...]

Record a profile into perf.data, and its names into the directory
perf.data.java/. Keep the two together. The previous recording becomes
perf.data.old, unless the new one has no samples.

A running JVM is read from outside. The agent is used for *alloc*, *live* and
*nativemem*, if the JVM's memory cannot be read, and usually if it is already
loaded. A launched command gets the agent through JAVA_TOOL_OPTIONS. When the
duration is over, that command keeps running, and *perf-java* waits for it.

With *--keep*, it records until it is stopped, into a directory of compressed
recordings called segments, and deletes the oldest. Every view can read that
directory, even while it is being written.

Options: *--duration*, *--freq*, *--event*, *--interval*, *--stacks*,
*--stack-size*, *--jitdump*, *--max-history*, *--all*, *--keep*, *--segment*,
*--max-size*, *--on-segment*, *--output*, *--agent*, *--no-agent*, *--force*,
*--pid*, *--timeout*.

## map

*perf-java map* [_OPTION_...] _TARGET_

Write /tmp/perf-PID.map and print its path. The JVM reuses code addresses and a
map has no timestamps, so write it right after *perf record*, or use *record*.

It loads the agent, which stays active and remembers the names of freed code. If
the agent could harm the JVM or cannot be loaded, it reads the JVM's memory from
outside instead, and says why.

Options: *--inline*, *--options*, *--agent*, *--no-agent*, *--output*,
*--force*, *--pid*, *--timeout*.

## report

*perf-java report* [_OPTION_...] [-- _PERF_REPORT_OPTION_...]

Run *perf report* on a temporary copy of the recording, with Java names and
inlined methods. It neither reads nor writes a map.

Options: *--input*, *--no-inline*, *--from*, *--to*, *--thread*, *--jvm*,
*--with*, *--without*, *--longer-than*, *--signatures*, *--event*.

## script

*perf-java script* [_OPTION_...] [-- _PERF_SCRIPT_OPTION_...]

Run *perf script* in the same way. The path of each Java frame ends in
/tmp/perf-PID.map, by which other tools recognise it.

Options: *--input*, *--no-inline*, *--from*, *--to*, *--thread*, *--jvm*,
*--with*, *--without*, *--longer-than*, *--signatures*, *--event*.

## top

*perf-java top* [_OPTION_...] _TARGET_ [-- _PERF_TOP_OPTION_...]

Run *perf top* with Java names. perf reads a map only once, so it is restarted
when the map changes, but not within ten seconds of a key press. A method has
a row for each range of its code, so use *report* for sums.

Options: *--inline*, *--no-inline*, *--options*, *--agent*, *--no-agent*,
*--refresh*, *--force*, *--pid*, *--timeout*.

## symbolize

*perf-java symbolize* [_OPTION_...] _TARGET_ [_FILE_]++
*perf-java symbolize* *--map* _FILE_ [_FILE_]

Copy _FILE_ or standard input, adding " <NAME>" after each address of Java code.
An address is up to 16 hex digits after 0x, or 8 to 16 without it. All other
bytes are unchanged.

Options: *--map*, *--lenient*, *--options*, *--agent*, *--no-agent*, *--force*,
*--pid*, *--timeout*.

## tidy

*perf-java tidy* [*--lenient*] [*--output* _FILE_] _FILE_

Sort any runtime's perf map, and remove its overlaps; the later line wins. The
output file may be the input, once nothing writes to that any more.

It accepts 0x, upper case, tabs and CRLF, and escapes control characters and
invalid UTF-8. It pads names of under three bytes, which perf would drop,
shortens those over 128 KiB, and omits ranges of size 0. Any other line that is
not START SIZE NAME is an error, and nothing is written.

## attach

*perf-java attach* _TARGET_ *load* _LIBRARY_ *true*|*false* [_OPTIONS_]++
*perf-java attach* _TARGET_ *jcmd* _COMMAND_ [_ARG_...]++
*perf-java attach* _TARGET_ *properties*|*agentProperties*|*threaddump*++
*perf-java attach* _TARGET_ *inspectheap*|*datadump*++
*perf-java attach* _TARGET_ *dumpheap* _FILE_++
*perf-java attach* _TARGET_ *setflag* _NAME_ _VALUE_++
*perf-java attach* _TARGET_ *printflag* _NAME_

Send the JVM any attach command, with jattach's arguments. Unless a timeout is
given, it waits ten minutes for the reply, because a heap dump takes long.

Options: *--pid*, *--timeout*.

## stop

*perf-java stop* _TARGET_

Turn the agent off, and free its memory. The library stays loaded. Like
*attach*, it refuses a JVM that is so near its limits that attaching could kill
it.

Options: *--pid*, *--timeout*.

# OPTIONS

*--agent*
	Use the agent even if it pauses or slows the JVM. Fail if it cannot be
	loaded, or could kill the JVM.

*--all*
	Record every visible JVM, including those that start later. Nothing is sent
	to them or loaded into them. It takes *cpu*, *wall* and *lock*, or one
	software event or tracepoint.

*--base* _FILE_
	Compare with this recording, directory or folded file. JVMs are matched by
	their main class. The selection applies to both sides. *--jvm* chooses that JVM
	in the base too, or else those with its main class.

*--base-from* _WHEN_
	The start of the range to compare with. Without *--base*, that range is in
	the same recording.

*--base-to* _WHEN_
	The end of the range to compare with.

*--cpu*
	Measure each JVM's CPU use for half a second, and show it with the JVM's
	container. The busiest comes first.

*-d*, *--duration* _SECONDS_
	Stop after this time. By default, stop at Ctrl-C or when the JVM exits.

*-e*, *--event* _EVENT_
	What to record, or which recorded event to show: see EVENTS. The default for
	recording is *cpu*. With *--keep* it is *cpu,wall*, unless *--stacks* is fp or
	none. A view shows the first event that has samples by default. For folded
	stacks, this option says what they count.

*--fail-above* _PERCENT_
	With a base: exit with 3 if the total, or any method, grew by more than this
	percentage of the base's total, beyond sampling noise.

*--for-upload*
	Write a pprof file for each JVM that has samples, as NAME.1.pb.gz and so on,
	and print each one's path, host and main class, separated by tabs. To stay
	within Pyroscope's default limits, threads are merged into at most 32 pools.
	Above 16,000 stacks or 2 MB, lines are left out, and then the lightest calls
	are merged into [rare callees]. *perf-java-upload*(1) sends these files.

*--force*
	Use the agent even on JDK 8 before 8u382, which it can crash.

*-F*, *--freq* _HZ_
	Samples per second. The default is 999, or 99 above 8 CPUs. For *wall* and
	*lock* it is 99, and at most 1000. With *--keep* it is 49. Tracepoints, probes
	and software events are sampled at every event by default.

*--from* _WHEN_
	The start of the time range. _WHEN_ is a time after the start (2.5, 250ms, 90s,
	10m), a time before the end (-10m), a local time of day (14:32, 14:32:05.5)
	on the day nearest to the recording, or an ISO 8601 time (2026-03-01T14:32:05),
	which is local unless it ends in Z or an offset such as +01:00.

*--full*
	For *threads*: list every thread and every frame in the text.

*-h*, *--help*
	Show the command's options and examples.

*--inline*
	Name inlined code too, as root->callee->leaf.

*-i*, *--input* _FILE_
	The recording, or directory of segments, to read. The default is perf.data.

*--interval* _SIZE_
	The mean number of bytes between samples of the events in bytes, from 1k to
	1g. The default is 4m for *alloc* and 256k for *nativemem*; for *live* it
	adapts, from 32k to 4m.

*--jitdump*
	Run *perf inject --jit*, which gives stock perf the right names at reused
	addresses, and gives *perf annotate* disassembly and Java lines. If the
	recording is moved, only *perf-java report* finds those; give it *--no-inline*
	to annotate. With perf 5.10 the lines are wrong, and *perf annotate* of 6.12
	crashes unless it gets -M intel. Sorting a report by srcline or srcfile shows
	the Java lines too, and implies *--no-inline*.

*--java-only*
	For *threads*: leave out native, JVM and kernel frames, and the threads that
	have no others.

*--json*
	Print JSON.

*--jvm* _PID_
	Only this JVM, in a recording of several.

*--keep* _TIME_
	Record continuously, and keep the segments of this much time, such as 90s,
	10m, 1h or 2d. It needs *--output*, and takes the same events as *--all*.

*--lenient*
	Skip and count malformed lines in the map.

*--lines*
	Add line numbers to Java frames, as in Cart.total:30. The innermost frame has
	none if the time may belong to a method that was inlined into it.

*--longer-than* _TIME_
	For *wall* and *lock*: only waits that lasted at least this long, such as
	500us, 20ms or 2s. Without *--event*, it shows *wall*.

*--map* _FILE_
	Take the names from this perf map, not from a running JVM.

*--marks*
	End folded frames in \_[j], \_[i] or \_[k], for flamegraph.pl.

*--max-history* _SIZE_
	The limit on the code names that are stored for each JVM. The default is 1g.

*--max-size* _SIZE_
	The limit on all segments together. The default is 1g.

*--no-agent*
	Load nothing; read the JVM's memory from outside. If that cannot be read,
	use the JVM's own list of its code.

*--no-inline*
	Charge inlined code to the compiled method that contains it.

*--on-segment* _PROGRAM_
	Run this program, without a shell, once for each finished segment. Its one
	argument is the segment's absolute path. Runs take turns, and the recording
	does not wait for them.

*--options* _LIST_
	Agent options, such as msig,sourcepos or interval=1. See *libperfmap*(7).

*-o*, *--output* _FILE_
	Where to write the result. With *--keep*, this is a directory.

*--per* _UNIT_
	*run* compares the amounts as they are, which suits a fixed job. *second*
	scales the base to the same duration, which suits a service. The default is
	*run* if the JVMs of both recordings ran to their end.

*-p*, *--pid* _PID_
	The same as _TARGET_.

*--refresh* _SECONDS_
	The least time between new maps. The default is 5; 0 means never.

*-n*, *--rows* _COUNT_
	The rows in each table. The default is 15.

*--segment* _TIME_
	The length of each segment. The default is 1m.

*--signatures*
	Keep overloads apart, by adding the parameter types to each Java method, as
	in Cart.add(shop.Item, int). Recordings of earlier releases have none.

*--stack-size* _BYTES_
	How much of each stack to copy. The default and maximum is 65528. At that
	size, *cpu* and *wall* also read up to 256 KiB more of a deeper stack.

*--stacks* _MODE_
	*fp* follows frame pointers, which needs -XX:+PreserveFramePointer. *copy*
	walks a copy of each stack (x86-64 and aarch64). *none* records
	no stacks. *auto*, the default, is *copy* where that is possible, and
	otherwise *fp*.

*--thread* _REGEX_
	Only threads whose names match, as for *grep -E*. *threads* fails if none does.

*--timeout* _SECONDS_
	How long to wait for the JVM. The default is 10.

*--to* _WHEN_
	The end of the time range. See *--from*.

*--with* _REGEX_
	Only stacks with a frame whose name matches, as for *grep -E*. If it is
	repeated, a stack must match each pattern. It also works on folded stacks.

*--without* _REGEX_
	Only stacks without a matching frame. It can be repeated.

# EXIT STATUS

0 on success, 1 on failure, 2 on misuse, and 3 if the limit of *--fail-above* is
exceeded. *check* exits with 1 if it finds an error; *why* exits with 0 whatever
it finds. A recording that ends early, as on a full disk, is kept, but the
status is 1. *report*, *script* and *top* pass on perf's status, and a command
that launches a program passes on that program's.

# EVENTS

These events need no perf, and can be combined, as in *-e cpu,wall,alloc*.

*cpu*
	Time on a CPU, in samples.

*wall*
	All of each thread's time, running or waiting, in milliseconds.

*lock*
	Time blocked on locks, in milliseconds. A recording of *wall* includes it.

*alloc*
	Bytes allocated on the Java heap. It needs JDK 11.

*live*
	Allocated bytes that have survived a garbage collection. No collection is
	forced. It needs JDK 11.

*nativemem*
	Bytes from *malloc*(3) and related functions that were not freed by the end.

Any other name is a perf event, and cannot be combined with those. To record CPU
time beside a perf event, write cpu-clock. If two recorded events have the same
name, the second is shown as NAME#2. On a hybrid processor, a view counts all
kinds of core unless *-e* names one, as in cpu_core/cycles/. The stacks of a
precise event, such as cycles:pp, need frame pointers.

# OUTPUT FORMATS

*flame* chooses the format by the suffix of its output file.

_NAME_.html
	The flame graph page, with all recorded events.

_NAME_.folded, or - for standard output
	Folded stacks: one line for each stack, with its count.

_NAME_.pb.gz
	pprof, with source lines, and the labels thread, pid, process and container.
	The sample types are samples and cpu for *cpu*, wall for *wall*, delay for
	*lock*, alloc_space for *alloc*, and inuse_space for *live* and *nativemem*.
	A perf event has its own name, as in page_faults. *wall* adds the label
	state (running or waiting), and the label wait (cpu, quota, pause, lock,
	disk, network, carrier, pinned, other or idle).

_NAME_.jfr
	JFR, with all recorded events or the one that *-e* names, and the pauses and
	gauges. Folded stacks and comparisons cannot be written as JFR.

# JFR EVENT TYPES

*cpu*
	jdk.ExecutionSample.

*alloc*
	jdk.ObjectAllocationSample.

*lock*
	jdk.JavaMonitorEnter and jdk.ThreadPark. perfjava.LockSample has the same
	time, with the lock's holder and its stack.

*wall*
	perfjava.WallSample. Waits in those calls are also written as jdk.ThreadPark,
	jdk.ThreadSleep and jdk.JavaMonitorWait.

*live*, *nativemem* and perf's events
	perfjava.LiveObjectSample, perfjava.NativeMemorySample and
	perfjava.PerfSample.

Pauses
	perfjava.Pause has them all. Those of a single safepoint are also written as
	jdk.SafepointBegin, jdk.SafepointStateSynchronization, jdk.SafepointEnd and
	jdk.ExecuteVMOperation, and a collector's as jdk.GCPhasePause and
	jdk.GarbageCollection. Unlike the JDK's own, a collection's pause includes
	the time to reach the safepoint.

Gauges
	perfjava.Gauges and perfjava.PoolAllocation. A file of one JVM also has
	jdk.GCHeapMemoryUsage and jdk.ResidentSetSize.

The recording
	jdk.JVMInformation, perfjava.Recording, and perfjava.Caveat for each warning.

For the perfjava sample types, sum the field weight; the number of samples means
nothing. The duration of a wait includes that of unsampled waits around it, so
sums are right, but counts and averages are not.

Stacks include native, JVM and kernel frames, whose class is their library.
Threads have the kernel's id but no Java id, and frames have no bytecode index.

# FILES

/tmp/perf-PID.map
	One line for each range of code: START SIZE NAME, in bare hex and UTF-8. It
	stays in /tmp, where perf looks, even if -XX:AltTempDir moves the JVM's attach
	socket.

perf.data, perf.data.java/
	A recording: its samples, and their names with the JVMs' pauses and gauges.

# EXAMPLES

Find out why a JVM is slow:

	perf-java why 1234

A flame graph of 30 seconds, in flame.html:

	perf-java flame -d 30 app.jar

Fail a build whose job takes over 10% more CPU time than the release's:

	perf-java record -F 999 -o base.data -- java -jar released.jar++
	perf-java summary -F 999 --base base.data --fail-above 10 -- java -jar new.jar

The last hour of every JVM, and then its last ten minutes:

	perf-java record --all --keep 1h -o /var/lib/perf-java++
	perf-java flame -i /var/lib/perf-java --from=-10m

Who calls *malloc*(3), counted in calls (needs root):

	libc=/proc/1234/root$(grep -m 1 -o '/.\*/libc\\.so.\*' /proc/1234/maps)++
	perf probe -x "$libc" probe_libc:malloc=malloc++
	perf-java flame -d 10 -e probe_libc:malloc 1234++
	perf probe -d probe_libc:malloc

Names for plain perf:

	perf record -p 1234 -- sleep 5; perf-java map 1234; perf report

A map that stays current, for bpftrace:

	perf-java map --options interval=1 1234

Java frames in a gdb backtrace:

	gdb -batch -p 1234 -ex 'thread apply all bt' >stacks.txt++
	perf-java symbolize 1234 stacks.txt

# SEE ALSO

*libperfmap*(7), *perf-java-scripts*(1), *perf-java-upload*(1), *perf*(1),
*perf-record*(1), *perf-report*(1), *perf-script*(1), *perf-top*(1)
