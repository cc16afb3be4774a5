/* How much host memory this process could ever use. */
#ifndef KRYLITH_CLI_MEMORY_H
#define KRYLITH_CLI_MEMORY_H

/* In bytes: the least of the machine's memory, ulimit's caps and a container's. */
double cli_memory_limit(void);

#endif
