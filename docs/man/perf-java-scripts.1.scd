perf-java-scripts(1)

# NAME

perf-java-scripts - perf-map-agent's scripts, on top of perf-java

# SYNOPSIS

*create-java-perf-map.sh* _PID_ [_OPTIONS_]++
*perf-java-top* _PID_ [_PERF_TOP_OPTION_...]++
*perf-java-record-stack* _PID_ [_PERF_RECORD_OPTION_...]++
*perf-java-report-stack* _PID_ [_PERF_RECORD_OPTION_...]++
*perf-java-flames* _PID_ [_PERF_RECORD_OPTION_...]++
*create-links-in* _DIR_

# DESCRIPTION

These scripts keep perf-map-agent's names, arguments, output files and name
format (Ljava/lang/String;::hashCode), so that what was built on it runs without
edits. They need no JAVA_HOME, and use sudo only where the caller's own rights
fall short. For new work, use *perf-java*(1).

*create-java-perf-map.sh*
	Write /tmp/perf-PID.map. _OPTIONS_ are those of *libperfmap*(7), and take
	the place of *PERF_MAP_OPTIONS*.

*perf-java-top*
	Run *perf top* on the JVM, with Java names.

*perf-java-record-stack*
	Record stacks, then write the map.

*perf-java-report-stack*
	The same, then run *perf report*.

*perf-java-flames*
	Record stacks and draw a flame graph: SVG if *FLAMEGRAPH_DIR* is set, and
	otherwise HTML.

*create-links-in*
	Link the other scripts into _DIR_. It replaces links, but no files.

# ENVIRONMENT

*PERF_MAP_OPTIONS*
	Agent options; see *libperfmap*(7).

*PERF_RECORD_SECONDS*
	How long to record. The default is 15.

*PERF_RECORD_FREQ*
	Samples a second. The default is 99.

*PERF_JAVA_TMP*
	The directory for intermediate files. The default is /tmp. They are
	out-PID.stacks and out-PID.collapsed.

*PERF_DATA_FILE*
	The recording. The default is $PERF_JAVA_TMP/perf-PID.data.

*FLAMEGRAPH_DIR*
	A directory with stackcollapse-perf.pl and flamegraph.pl.

*PERF_COLLAPSE_OPTS*
	Options for stackcollapse-perf.pl.

*PERF_FLAME_OPTS*
	Options for flamegraph.pl. The default is --color=java.

*PERF_FLAME_OUTPUT*
	The flame graph. The default is flamegraph-PID.svg, or flamegraph-PID.html
	without *FLAMEGRAPH_DIR*.

*PERF_JAVA*
	The perf-java to run. The default is the one beside the scripts, in the
	source tree's build/, or on PATH.

# SEE ALSO

*perf-java*(1), *libperfmap*(7)
