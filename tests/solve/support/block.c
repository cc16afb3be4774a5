#include "block.h"

#include <string.h>

#include "device.h"
#include "harness.h"

/* Bytes of this value are a NaN in every type. */
enum { BLANK = 0xff };

krylith_memory usable(krylith_memory memory)
{
    return harness.gpu ? memory : KRYLITH_HOST;
}

bool copy_bytes(void *to, const void *from, size_t bytes, krylith_memory memory, void *stream)
{
    if (usable(memory) == KRYLITH_DEVICE)
        return device_copy_async(to, from, bytes, stream) && device_wait(stream);
    memcpy(to, from, bytes);
    return true;
}

/* The array ends where its allocation does, so that the sanitizers see any overrun. */
static void *place_after(size_t lead, const void *bytes, size_t count, krylith_memory memory)
{
    char *start = NULL;
    if (usable(memory) == KRYLITH_DEVICE) {
        start = device_allocate(lead + count);
        REQUIRE(start, "no device memory for %zu bytes", count);
        defer(device_free, start);
    } else {
        start = NEW(char, lead + count);
    }
    REQUIRE(copy_bytes(start + lead, bytes, count, memory, NULL), "the copy to the device failed");
    return start + lead;
}

void *place_bytes(const void *bytes, size_t count, krylith_memory memory)
{
    return place_after(0, bytes, count, memory);
}

void *place_reals(krylith_type type, const double *values, int64_t count, krylith_memory memory)
{
    if (!values)
        return NULL;
    size_t size = scalar_size(real_type(type));
    void *image = scratch(count, size);
    for (int64_t i = 0; i < count; i++)
        put_scalar(real_type(type), image, i, values[i]);
    return place_bytes(image, count * size, memory);
}

static int64_t position(const krylith_vectors *block, int64_t row, int64_t column)
{
    if (block->order == KRYLITH_ROW_MAJOR)
        return row * (block->ld ? block->ld : block->columns) + column;
    return column * (block->ld ? block->ld : block->rows) + row;
}

size_t block_bytes(krylith_type type, const krylith_vectors *block)
{
    if (block->rows == 0 || block->columns == 0)
        return 0;
    return (position(block, block->rows - 1, block->columns - 1) + 1) * scalar_size(type);
}

krylith_vectors place_block(krylith_type type, const scalar *values, int64_t rows, int64_t columns,
                            struct placement placement)
{
    krylith_vectors block = krylith_vector(NULL, rows, usable(placement.memory));
    block.columns = columns;
    block.order = placement.order;
    if (placement.padding)
        block.ld = (block.order == KRYLITH_ROW_MAJOR ? columns : rows) + placement.padding;

    size_t bytes = block_bytes(type, &block);
    char *image = memset(NEW(char, bytes), BLANK, bytes);
    for (int64_t j = 0; values && j < columns; j++)
        for (int64_t i = 0; i < rows; i++)
            put_scalar(type, image, position(&block, i, j), values[j * rows + i]);

    /* C aligns a complex number as its parts; CUDA aligns it as a whole. */
    size_t alignment = scalar_size(block.memory == KRYLITH_HOST ? real_type(type) : type);
    block.data = place_after(placement.offset ? alignment : 0, image, bytes, block.memory);
    return block;
}

static unsigned char *fetch(krylith_type type, const krylith_vectors *block)
{
    size_t bytes = block_bytes(type, block);
    unsigned char *image = NEW(unsigned char, bytes);
    REQUIRE(copy_bytes(image, block->data, bytes, block->memory, NULL),
            "the copy from the device failed");
    return image;
}

static bool is_blank(const unsigned char *image, size_t bytes)
{
    for (size_t i = 0; i < bytes; i++)
        if (image[i] != BLANK)
            return false;
    return true;
}

scalar *read_block(krylith_type type, const krylith_vectors *block)
{
    unsigned char *image = fetch(type, block);
    scalar *values = NEW(scalar, block->rows * block->columns);
    for (int64_t j = 0; j < block->columns; j++) {
        for (int64_t i = 0; i < block->rows; i++) {
            values[j * block->rows + i] = get_scalar(type, image, position(block, i, j));
            memset(image + position(block, i, j) * scalar_size(type), BLANK, scalar_size(type));
        }
    }
    CHECK(is_blank(image, block_bytes(type, block)), "the padding of a block was overwritten");
    return values;
}

bool is_untouched(krylith_type type, const krylith_vectors *block)
{
    return is_blank(fetch(type, block), block_bytes(type, block));
}
