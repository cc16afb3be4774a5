/* This calls inflate, because gzread misses some truncations and ignores trailing bytes. */
#include "io/input.h"

#include <errno.h>
#include <string.h>

static size_t read_stream(io_input *input, void *bytes, size_t size)
{
    const size_t count = fread(bytes, 1, size, input->stream);
    if (ferror(input->stream))
        input->failure = strerror(errno);
    return count;
}

static bool read_ahead(io_input *input)
{
    if (input->zlib.avail_in == 0) {
        input->zlib.next_in = input->ahead;
        input->zlib.avail_in = (uInt)read_stream(input, input->ahead, sizeof input->ahead);
    }
    return input->zlib.avail_in > 0;
}

void io_input_open(io_input *input, FILE *stream)
{
    input->stream = stream;
    input->failure = NULL;
    input->zlib = (z_stream){0};
    input->inside_member = false;
    input->gzip = read_ahead(input) && input->zlib.avail_in >= 2 && input->ahead[0] == 0x1f &&
                  input->ahead[1] == 0x8b;
    if (input->gzip && inflateInit2(&input->zlib, MAX_WBITS + 16) != Z_OK)
        input->failure = "out of memory";
}

void io_input_close(io_input *input)
{
    if (input->gzip)
        inflateEnd(&input->zlib);
}

static size_t read_plain(io_input *input, char *bytes, unsigned size)
{
    const unsigned held = input->zlib.avail_in < size ? input->zlib.avail_in : size;
    memcpy(bytes, input->zlib.next_in, held);
    input->zlib.next_in += held;
    input->zlib.avail_in -= held;
    return held + read_stream(input, bytes + held, size - held);
}

/* A gzip file is a row of members, which a tape or a block device may pad with zeros. */
static size_t read_gzip(io_input *input, char *bytes, unsigned size)
{
    z_stream *zlib = &input->zlib;
    zlib->next_out = (Bytef *)bytes;
    zlib->avail_out = size;
    while (zlib->avail_out > 0 && !input->failure) {
        const bool more = read_ahead(input);
        if (input->failure || (!more && !input->inside_member))
            break;
        if (!input->inside_member && *zlib->next_in == 0) {
            zlib->next_in++;
            zlib->avail_in--;
            continue;
        }
        const int status = inflate(zlib, Z_NO_FLUSH);
        input->inside_member = status != Z_STREAM_END;
        if (status == Z_STREAM_END)
            inflateReset(zlib);
        else if (status == Z_BUF_ERROR)
            input->failure = "the gzip data ends early: the file is truncated";
        else if (status == Z_MEM_ERROR)
            input->failure = "out of memory";
        else if (status != Z_OK)
            input->failure = "the gzip data is corrupt";
    }
    return size - zlib->avail_out;
}

size_t io_input_read(io_input *input, char *bytes, unsigned size)
{
    if (input->failure)
        return 0;
    return input->gzip ? read_gzip(input, bytes, size) : read_plain(input, bytes, size);
}
