perf-java-upload(1)

# NAME

perf-java-upload - send a recording to Pyroscope

# SYNOPSIS

*perf-java-upload* _RECORDING_

# DESCRIPTION

Sends one pprof file for each JVM of _RECORDING_ that has samples, under the
JVM's main class as its service, with the labels *host*, *pid*, *process*,
*container* and *thread*. The files are those of *perf-java flame --for-upload*:
they have pools in place of threads, and stay within Pyroscope's default limits.
It needs *curl*(1).

A request may take 15 seconds. One that gets the status 429 is repeated up to
three times. After any other refusal, the script goes on with the next file. If
the server does not answer, it gives up. A segment whose upload failed can be
sent again by hand, but by default Pyroscope refuses data over an hour old.

# ENVIRONMENT

*PYROSCOPE_URL*
	The server, such as http://pyroscope:4040. There is no default.

*PYROSCOPE_SERVICE*
	The service of all JVMs, in place of their main classes.

*PYROSCOPE_EVENTS*
	The events to send, such as cpu,wall. The default is cpu. wall makes a
	series for each kind of wait in each pool.

*PYROSCOPE_CURL_CONFIG*
	A file for curl's *--config*, with a login, a tenant's header or
	certificates. ~/.curlrc is not read.

*PERF_JAVA*
	The perf-java to run. The default is the one beside the script, in the
	source tree's build/, or on PATH.

# EXIT STATUS

0 if all was sent, or there were no samples; 1 if anything was not; 2 after
misuse.

# EXAMPLE

```
export PYROSCOPE_URL=http://pyroscope:4040
perf-java record --all --keep 1h -o kept --on-segment perf-java-upload
```

# SEE ALSO

*perf-java*(1), *curl*(1)
