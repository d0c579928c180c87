/* The names of generated classes and methods, without the counters, hashes and addresses that differ from run
 * to run. Two profiles can be compared only by these. */
#pragma once

/* Shortens name in place: jdk.proxy2.$Proxy17.buy becomes jdk.proxy.$Proxy.buy. */
void make_name_stable(char *name);
