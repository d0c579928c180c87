perf-java(1)

# NAME

perf-java - Java names for Linux perf

# SYNOPSIS

*perf-java* _COMMAND_ [_OPTION_...] [_ARGUMENT_...]++
*perf java* _COMMAND_ [_OPTION_...] [_ARGUMENT_...]++
*perf-java* *--help* | *--version*

# DESCRIPTION

perf sees the code that a JVM generates as bare addresses. *perf-java* names
that code in a running HotSpot JVM, in a container too, by reading its memory or
by loading an agent. It needs no JDK and no restart of the JVM. Run it as the
JVM's user or as root.

_TARGET_ is a pid or thread id as the caller sees it, or the main class or jar
of exactly one JVM. Results go to standard output; progress and warnings go to
standard error.

*--* ends the options. With a _TARGET_ or a recording, the rest goes to perf.
Otherwise it is the command to launch.

# COMMANDS

Each command lists the options that it takes. OPTIONS describes them.

## map

*perf-java map* [_OPTION_...] _TARGET_

Write /tmp/perf-PID.map and print its path. A map has no clock and the JVM
reuses addresses, so write it right after *perf record*, or use *record*.

It uses the agent. Where that would harm the JVM or cannot come, it reads the
JVM's memory from outside, and says why.

Options: *--inline*, *--options*, *--agent*, *--no-agent*, *--output*,
*--force*, *--pid*, *--timeout*.

## stop

*perf-java stop* _TARGET_

Turn the agent's events off and free its table. The library stays loaded. Like
*attach*, it refuses a JVM that has no room for an attach, which could kill it.

Options: *--pid*, *--timeout*.

## list

*perf-java list* [*--cpu*] [*--json*]

List the JVMs in sight, containers included.

## check

*perf-java check* [_OPTION_...] _TARGET_

Show what stands between a JVM and a good profile, each with its remedy. It
also tells whether the JVM's memory can be read, and warns where *map* will read
that instead of loading the agent. It gives the CPU quota of the JVM's cgroup,
and warns if 5% of its periods were throttled.

Options: *--json*, *--pid*, *--timeout*.

## attach

*perf-java attach* _TARGET_ *load* _LIBRARY_ *true*|*false* [_OPTIONS_]++
*perf-java attach* _TARGET_ *jcmd* _COMMAND_ [_ARG_...]++
*perf-java attach* _TARGET_ *properties*|*agentProperties*|*threaddump*++
*perf-java attach* _TARGET_ *inspectheap*|*datadump*++
*perf-java attach* _TARGET_ *dumpheap* _FILE_++
*perf-java attach* _TARGET_ *setflag* _NAME_ _VALUE_++
*perf-java attach* _TARGET_ *printflag* _NAME_

Send any attach command, with jattach's arguments.

Options: *--pid*, *--timeout*.

## record

*perf-java record* [_OPTION_...] _TARGET_... [-- _PERF_RECORD_OPTION_...]++
*perf-java record* [_OPTION_...] *--all*++
*perf-java record* [_OPTION_...] -- _COMMAND_ [_ARG_...]

Sample JVMs into perf.data. The directory perf.data.java/ beside it holds the
names; keep the two together. A recording without samples replaces nothing.
A running JVM is read from outside. The agent is used for *-e alloc*, *live*
and *nativemem*, where the JVM's memory cannot be read, and usually if it is loaded already.

With *--keep*, it stays on, and *--output* names a directory that it fills with
segments: one compressed recording after another, of which the oldest go. Its
default is then *-e cpu,wall*. Every view takes that directory as its input,
also while it is written.

Options: *--duration*, *--freq*, *--event*, *--interval*, *--stacks*,
*--stack-size*, *--jitdump*, *--max-history*, *--all*, *--keep*, *--segment*,
*--max-size*, *--on-segment*, *--output*, *--agent*, *--no-agent*, *--force*,
*--pid*, *--timeout*.

## report

*perf-java report* [_OPTION_...] [-- _PERF_REPORT_OPTION_...]

Run *perf report*, with the recording's names in place.

Options: *--input*, *--no-inline*, *--from*, *--to*, *--thread*, *--jvm*,
*--with*, *--without*, *--longer-than*, *--signatures*, *--event*.

## flame

*perf-java flame* [_OPTION_...] [*-o* _FILE_] [*--base* _FILE_] [*-i* _FILE_]++
*perf-java flame* [_OPTION_...] _TARGET_... [-- _PERF_RECORD_OPTION_...]++
*perf-java flame* [_OPTION_...] *--all*++
*perf-java flame* [_OPTION_...] -- _COMMAND_ [_ARG_...]

Draw a flame graph (.html; flame.html by default), or write folded stacks
(.folded), pprof (.pb.gz) or JFR (.jfr). With a _TARGET_ or a _COMMAND_, record
to perf.data first.

A JFR file holds all of the recording's events, or the one that *-e* names, and
its pauses and gauges. They have the JDK's types where one fits, and otherwise
types that begin with "perfjava.". Folded stacks and comparisons cannot become
JFR.

The page is one file that works offline. Drag on its strip to choose a range of
time, and open its list of threads to choose JVMs, pools and threads. It has a
flame graph, a reversed one, and a table of methods with their lines, callers
and callees; all figures are of the selection. It holds all of the recording's
events, with a button for each. Its keys are listed at its foot, and its address
holds the view.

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

Print what was recorded, the hottest methods, the heaviest call paths and the
busiest threads, in at most 120 columns. One line sums the JVM's pauses. For
*wall*, also the time in each state and in each pool, with idle time apart, and
for *lock*, who held the locks. With a base, the change of the total comes
first, and then what grew and shrank.

Options: *--rows*, *--json*, *--fail-above*, *--input*, *--base*, *--base-from*,
*--base-to*, *--per*, *--lines*, *--from*, *--to*, *--thread*, *--jvm*,
*--with*, *--without*, *--longer-than*, *--signatures*, *--duration*, *--freq*,
*--event*, *--interval*, *--stacks*, *--stack-size*, *--jitdump*,
*--max-history*, *--all*, *--agent*, *--no-agent*, *--force*, *--pid*,
*--timeout*.

## why

*perf-java why* [_OPTION_...] [*-i* _FILE_]++
*perf-java why* [_OPTION_...] _TARGET_...++
*perf-java why* [_OPTION_...] *--all*++
*perf-java why* [_OPTION_...] -- _COMMAND_ [_ARG_...]

Say what made each JVM slow, the worst first: when, in which method, who caused
it, and a command that shows more. Then print how each pool's time was spent,
the longest single waits, and what the recording cannot tell. A steady growth
of the heap or of the resident memory gets a note. With a target it
first records *cpu,wall* for 10 seconds, or a command until it ends. The exit
status does not depend on the findings.

Options: *--json*, *--input*, *--from*, *--to*, *--thread*, *--jvm*, *--with*,
*--without*, *--longer-than*, *--signatures*, *--duration*, *--freq*, *--event*,
*--interval*, *--stacks*, *--stack-size*, *--jitdump*, *--max-history*, *--all*,
*--agent*, *--no-agent*, *--force*, *--pid*, *--timeout*.

## script

*perf-java script* [_OPTION_...] [-- _PERF_SCRIPT_OPTION_...]

Run *perf script*, with the recording's names and inlined frames.

Options: *--input*, *--no-inline*, *--from*, *--to*, *--thread*, *--jvm*,
*--with*, *--without*, *--longer-than*, *--signatures*, *--event*.

## top

*perf-java top* [_OPTION_...] _TARGET_ [-- _PERF_TOP_OPTION_...]

Run *perf top*, with names that stay current.

Options: *--inline*, *--no-inline*, *--options*, *--agent*, *--no-agent*,
*--refresh*, *--force*, *--pid*, *--timeout*.

## threads

*perf-java threads* [_OPTION_...] _TARGET_

Show every thread's name, state and stack, with Java lines, native frames and
kernel frames, and the lock that it waits for with its owner. Threads with equal
stacks are grouped, and deadlocks come first. The JVM is only read, so it may be
stuck or stopped. A running thread is caught by one sample. Virtual threads are
listed too, with or without a carrier.

The text names a few threads of each pool, leaves out the frames that every
thread starts and waits with, and gives idle threads a line for each group.

Options: *--thread*, *--java-only*, *--full*, *--json*, *--pid*, *--timeout*.

## memory

*perf-java memory* [_OPTION_...] _TARGET_

Split the JVM's resident memory into heap, metaspace, code, stacks, malloc,
files and other. Show its direct buffers, the limit of its cgroup, and the
commands that find a leak. The JVM is only read, and needs no flag.

Options: *--json*, *--pid*, *--timeout*.

## symbolize

*perf-java symbolize* [_OPTION_...] _TARGET_ [_FILE_]++
*perf-java symbolize* *--map* _FILE_ [_FILE_]

Copy _FILE_ or standard input, adding Java names to the JIT addresses in it.
All other bytes stay as they are.

Options: *--map*, *--lenient*, *--options*, *--agent*, *--no-agent*, *--force*,
*--pid*, *--timeout*.

## tidy

*perf-java tidy* [*--lenient*] [*--output* _FILE_] _FILE_

Make any runtime's perf map sorted, disjoint and well-formed. Where lines
overlap, the later one wins. A line that cannot be read is reported by number.

# OPTIONS

*--agent*
	Use the agent, even where it pauses or slows the JVM. Fail where it cannot
	come, or would kill the JVM.

*--all*
	Record every JVM in sight, and those that start later. Nothing is sent to
	them or loaded into them.

*--base* _FILE_
	Show the change since this recording or folded file. JVMs are matched by
	their main class.

*--base-from* _WHEN_
	The base has a range of its own, from then on. Without *--base*, it is a part
	of the same recording.

*--base-to* _WHEN_
	Likewise, the base ends before then.

*--cpu*
	Measure each JVM's CPU use for half a second, and show it with the JVM's
	container. The busiest comes first.

*-d*, *--duration* _SECONDS_
	Stop after this time. By default, stop at Ctrl-C or when the JVM exits.

*-e*, *--event* _EVENT_
	*cpu*, the default, samples CPU time. *wall* is all of each thread's time,
	running or not, and *lock* the part spent blocked on a lock, both in
	milliseconds. *alloc* is bytes allocated. *live* is those of them that have
	survived a collection; none is forced. Both need JDK 11.
	*nativemem* is bytes from
	*malloc*(3) and its kin that were not freed by the end. These need no
	perf, and one recording takes any of them, as in *-e cpu,wall,alloc*. Any other word is an
	event for *perf record*, which cannot be combined with these. With *--keep*
	the default is *cpu,wall*, unless *--stacks* is fp or none.
	A view shows one event of a recording: the one that this names, or else the
	first that has samples. *lock* also reads a recording of *wall*.

*--fail-above* _PERCENT_
	With a base: exit with 3 if the total, or one method, grew by more than this
	part of the base's total, beyond the noise of sampling.

*--for-upload*
	Write a pprof file for each JVM that has samples, as NAME.1.pb.gz and so on,
	with pools in place of threads, and within Pyroscope's default limits. Print
	the path, the host and the main class of each, between tabs.
	*perf-java-upload*(1) sends them.

*--force*
	Use the agent even on a JDK with known crashes in its code events.

*-F*, *--freq* _HZ_
	Samples a second. The default is 999, or 99 above 8 CPUs; for tracepoints,
	probes and software events it is every event, and for *wall* and *lock* 99.
	With *--keep* it is 49 for *cpu*, *wall* and *lock*.

*--from* _WHEN_
	Only the samples from then on. _WHEN_ is after the start (2.5, 90s, 10m),
	before the end (-10m), a time of day (14:32:05), or in ISO 8601.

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
	Give stock perf the right names, and disassembly and Java lines in *perf annotate*.

*--java-only*
	For *threads*: leave out native, JVM and kernel frames, and the threads that
	have no others.

*--json*
	Print JSON.

*--jvm* _PID_
	Only this JVM of several.

*--keep* _TIME_
	Stay on, and keep the segments of this much time, such as 90s, 10m, 1h or 2d.
	If another program fills the disk, the newer two thirds of them stay until
	this long after there is room again.

*--lenient*
	Skip and count a map's lines that cannot be read.

*--lines*
	Add the line to each Java frame, as in Cart.total:30.

*--longer-than* _TIME_
	For *wall* and *lock*: only the single waits that lasted at least so long, such
	as 500us, 20ms or 2s. Without *--event*, it shows *wall*.

*--map* _FILE_
	Take the names from this perf map, not from a running JVM.

*--marks*
	End folded frames in \_[j], \_[i] or \_[k], for flamegraph.pl.

*--max-history* _SIZE_
	The limit on each JVM's code history. The default is 1g.

*--max-size* _SIZE_
	The limit on all segments together. The default is 1g.

*--no-agent*
	Load nothing; read the JVM's memory from outside. If that cannot be read,
	use the JVM's own list of its code.

*--no-inline*
	Show each compiled method whole, with what is inlined in it.

*--on-segment* _PROGRAM_
	Run this, with no shell, and with each finished segment's path as its one
	argument. The recording does not wait for it. Each segment is handed on once,
	by the next start if the recorder was killed.

*--options* _LIST_
	Agent options, such as msig,sourcepos or interval=1. See *libperfmap*(7).

*-o*, *--output* _FILE_
	The file to write.

*--per* _UNIT_
	*run* compares the amounts as they are, for a fixed job. *second* scales the
	base to the same length, for a program that goes on. The default is *run* if
	the JVMs of two recordings ran to their end.

*-p*, *--pid* _PID_
	The same as _TARGET_.

*--refresh* _SECONDS_
	The least time between new maps. The default is 5; 0 means never.

*-n*, *--rows* _COUNT_
	The rows in each table. The default is 15.

*--segment* _TIME_
	The length of each segment. The default is 1m.

*--signatures*
	Keep overloads apart: each Java method's name ends in its parameters' types,
	as in Cart.add(shop.Item, int). Recordings of earlier releases have none.

*--stack-size* _BYTES_
	How much of each stack to copy. The default, and the most, is 65528. Only
	at that size do *cpu* and *wall* read up to 256 KiB more of a deeper stack.

*--stacks* _MODE_
	*fp* follows frame pointers, which needs -XX:+PreserveFramePointer. *copy*
	walks a copy of each stack (x86-64 and aarch64). *none* records
	no stacks. *auto*, the default, is *copy* where that is possible, and
	otherwise *fp*.

*--thread* _REGEX_
	Only the threads whose names have a match, as for *grep -E*.

*--timeout* _SECONDS_
	Give up on the JVM after this time. The default is 10.

*--to* _WHEN_
	Only the samples before then. See *--from*.

*--with* _REGEX_
	Only the stacks that have a frame whose name has a match, as for *grep -E*.
	If it is repeated, a stack must have a frame for each. It also works on
	folded stacks.

*--without* _REGEX_
	Only the stacks that have no such frame. It can be repeated.

# EXIT STATUS

0 on success, 1 on failure, 2 on misuse, 3 if the gate of *--fail-above* fails.

# FILES

/tmp/perf-PID.map
	One line for each range of code: START SIZE NAME, in bare hex and UTF-8.

perf.data, perf.data.java/
	A recording, what names its samples, and the JVMs' pauses and gauges.

# EXAMPLES

A flame graph of 30 seconds, in flame.html:

	perf-java flame -d 30 app.jar

Fail a build whose job takes over 10% more CPU time than the release's:

	perf-java record -F 999 -o base.data -- java -jar released.jar++
	perf-java summary -F 999 --base base.data --fail-above 10 -- java -jar new.jar

The last hour of every JVM, and then its last ten minutes:

	perf-java record --all --keep 1h -o /var/lib/perf-java++
	perf-java flame -i /var/lib/perf-java --from=-10m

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
