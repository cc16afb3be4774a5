/* The tests' only calls to the CUDA runtime. In a build without CUDA they all fail. */
#ifndef DEVICE_H
#define DEVICE_H

#include <stdbool.h>
#include <stddef.h>

/* NULL on failure. */
void *device_allocate(size_t bytes);
void device_free(void *pointer);
/* Queues a copy in any direction. */
bool device_copy_async(void *to, const void *from, size_t bytes, void *stream);
bool device_wait(void *stream);
/* A stream that does not synchronise with the default one; NULL on failure. */
void *device_stream_create(void);
void device_stream_destroy(void *stream);
/* The stream waits for function(user), which runs on another thread and may not call CUDA. */
bool device_queue_call(void *stream, void (*function)(void *), void *user);
/* The second returns a graph that can be launched, or NULL. */
bool device_begin_capture(void *stream);
void *device_end_capture(void *stream);
bool device_replay(void *graph, void *stream);
void device_graph_destroy(void *graph);
size_t device_free_bytes(void);
int device_current(void);

#endif
