libperfmap(7)

# NAME

libperfmap - the JVMTI agent of perf-java, and its options

# SYNOPSIS

*perf-java map* *--options* _LIST_ _TARGET_++
*java* *-agentpath:*_/path/to/libperfmap.so_[=_LIST_] ...++
*jattach* _PID_ *load* _/path/to/libperfmap.so_ *true* [_LIST_]

# DESCRIPTION

The agent keeps a table of the code that a JVM generates, and writes it as a
perf map. *perf-java*(1) carries a copy and loads it by itself.

Loaded into a running JVM, the agent writes the map once. Loaded at start-up, it
rewrites the map every second in which code has changed, and at exit. An active
agent also writes it on SIGQUIT, and on *jcmd* _PID_ *JVMTI.data_dump*. A later
*perf-java map* of the same file sets the name style of those writes too.

If several copies of the library are loaded, only one is active. A copy of
another build stops the active one, and takes over its settings. Keep "perfmap"
in the library's file name if the file may be replaced under a running JVM.

_LIST_ is separated by commas; spaces around options and empty items are
ignored. An unknown option or a bad value is an error that names it. At start-up
the error goes to standard error, and the JVM runs on without a map.

# INLINED CODE

By default, all of a compiled method has that method's name. With the options
below, code is named after an inlined method only where the JVM's records
support that, and otherwise after the last caller that is certain. For more
such ranges, start the JVM
with -XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints.

*unfold*
	Name inlined code as CALLEE in ROOT.

*unfoldsimple*
	Name inlined code as CALLEE.

*unfoldall*
	Name inlined code as ROOT->...->LEAF.

*use_semicolon_unfold_delimiter*
	Put a semicolon between frames, in place of the arrow.

*annotate_java_frames*
	End compiled frames with \_[j] and, with *unfoldall*, inlined ones with \_[i].

# NAMES

*javanames*
	java.lang.String.hashCode, as in a stack trace. The default of *perf-java*.
	Lambdas lose the suffix that differs between runs, so profiles compare.

*legacynames*
	Ljava/lang/String;::hashCode, as perf-map-agent writes it. The default when
	the library is loaded by hand or by *perf-java-scripts*(1).

*dottedclass*
	Legacy names with dots for slashes: Ljava.lang.String;::hashCode.

*cleanclass*
	Legacy names without the L and the semicolon: java/lang/String::hashCode.

*msig*
	Add the method's signature, such as ()I.

*sourcepos*
	Add the method's source file and first line: (String.java:1465).

# OUTPUT AND MEMORY

*file*=_PATH_
	Where to write, as the JVM sees it. %p is the pid and %% a percent sign. The
	default is /tmp/perf-%p.map.

*interval*=_SECONDS_
	Keep the map current: rewrite it this often, if code has changed. Fractions
	are allowed, and 0 turns it off. The default is 1 at start-up, and 0 after an
	attach. The interval stretches if writing would take over 5% of one core. An
	agent that was loaded at start-up writes the map at exit even with 0.

*maxmem*=_SIZE_
	The cap on the table, such as 64m. The default is 256m and the minimum 64k.
	At the cap, inline ranges are dropped first, and then the names of new code.

# CONTROL

*stop*
	Turn events off and free the table.

*safebuilds*
	Stay idle in a JVM whose version is known to crash in code events.

*debug_dump_unfold_entries*
	Ignored. Accepted because perf-map-agent has it.

*status*, *history*, *withcode*, *borrow*, *giveback*, *allocations*=_SIZE_,
*live*=_SIZE_, *nativemem*=_SIZE_ and *reply*=_SOCKET_ are how *perf-java* talks
to the agent. They are not for use by hand.

# SEE ALSO

*perf-java*(1), *perf-java-scripts*(1)
