#include "device.h"

void *device_allocate(size_t bytes)
{
    (void)bytes;
    return NULL;
}

void device_free(void *pointer)
{
    (void)pointer;
}

bool device_copy_async(void *to, const void *from, size_t bytes, void *stream)
{
    (void)to;
    (void)from;
    (void)bytes;
    (void)stream;
    return false;
}

bool device_wait(void *stream)
{
    (void)stream;
    return false;
}

void *device_stream_create(void)
{
    return NULL;
}

void device_stream_destroy(void *stream)
{
    (void)stream;
}

bool device_queue_call(void *stream, void (*function)(void *), void *user)
{
    (void)stream;
    (void)function;
    (void)user;
    return false;
}

bool device_begin_capture(void *stream)
{
    (void)stream;
    return false;
}

void *device_end_capture(void *stream)
{
    (void)stream;
    return NULL;
}

bool device_replay(void *graph, void *stream)
{
    (void)graph, (void)stream;
    return false;
}

void device_graph_destroy(void *graph)
{
    (void)graph;
}

size_t device_free_bytes(void)
{
    return 0;
}

int device_current(void)
{
    return -1;
}
