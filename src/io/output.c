#include "io/output.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <locale.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

enum { MAX_LINKS = 40, MAX_ATTEMPTS = 1000 };

struct io_output {
    const char *path;
    int descriptor;
    gzFile file; /* on a copy of the descriptor, so that the data can be synced after its end */
    locale_t locale;
    int failure;              /* the first errno */
    char target[PATH_MAX];    /* the path with its links followed */
    char temporary[PATH_MAX]; /* beside the target; empty when writing directly */
};

bool io_is_standard_output(const char *path)
{
    struct stat file;
    struct stat standard;
    return strcmp(path, "-") == 0 ||
           (stat(path, &file) == 0 && fstat(STDOUT_FILENO, &standard) == 0 &&
            file.st_dev == standard.st_dev && file.st_ino == standard.st_ino);
}

static bool is_device_or_pipe(const char *path)
{
    struct stat file;
    return stat(path, &file) == 0 && !S_ISREG(file.st_mode) && !S_ISDIR(file.st_mode);
}

/* Writes to `path` the folder of `sibling`, followed by `name`. The two paths may be the same. */
static bool place_beside(char *path, const char *sibling, const char *name)
{
    const char *slash = name[0] == '/' ? NULL : strrchr(sibling, '/');
    const size_t folder = slash ? (size_t)(slash - sibling) + 1 : 0;
    const size_t size = strlen(name) + 1;
    if (folder + size > PATH_MAX) {
        errno = ENAMETOOLONG;
        return false;
    }
    memmove(path, sibling, folder);
    memcpy(path + folder, name, size);
    return true;
}

/* A link must stay a link, even if what it names does not exist yet. */
static bool follow_links(const char *path, char *target)
{
    if (!place_beside(target, "", path))
        return false;
    for (int depth = 0; depth < MAX_LINKS; depth++) {
        char link[PATH_MAX];
        const ssize_t length = readlink(target, link, sizeof link - 1);
        if (length < 0)
            return errno == EINVAL || errno == ENOENT;
        link[length] = 0;
        if (!place_beside(target, target, link))
            return false;
    }
    errno = ELOOP;
    return false;
}

static int create_temporary(io_output *output)
{
    struct stat older;
    if (!follow_links(output->path, output->target))
        return -1;
    const bool replaces = stat(output->target, &older) == 0;
    if (replaces && S_ISDIR(older.st_mode)) {
        errno = EISDIR;
        return -1;
    }
    if (replaces && access(output->target, W_OK) != 0)
        return -1;
    for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
        char name[64];
        snprintf(name, sizeof name, ".krylith-%ld-%d.part", (long)getpid(), attempt);
        if (!place_beside(output->temporary, output->target, name))
            break;
        const int descriptor =
            open(output->temporary, O_WRONLY | O_CREAT | O_EXCL, replaces ? 0600 : 0666);
        if (descriptor >= 0 && replaces)
            (void)fchmod(descriptor, older.st_mode & 0777); /* some file systems have no modes */
        if (descriptor >= 0)
            return descriptor;
        if (errno != EEXIST)
            break;
    }
    output->temporary[0] = 0;
    return -1;
}

static int open_descriptor(io_output *output)
{
    if (io_is_standard_output(output->path))
        return dup(STDOUT_FILENO);
    if (is_device_or_pipe(output->path))
        return open(output->path, O_WRONLY);
    return create_temporary(output);
}

static bool note(io_output *output, bool succeeded)
{
    if (!succeeded && output->failure == 0)
        output->failure = errno ? errno : EIO;
    return succeeded;
}

static bool open_stream(io_output *output)
{
    const size_t length = strlen(output->path);
    const bool gzip = length > 3 && strcmp(output->path + length - 3, ".gz") == 0;
    const int copy = dup(output->descriptor);
    if (!note(output, copy >= 0))
        return false;
    /* Digits compress hardly better at slower levels. "T" is no compression at all. */
    output->file = gzdopen(copy, gzip ? "wb1" : "wbT");
    if (!note(output, output->file != NULL)) {
        close(copy);
        return false;
    }
    gzbuffer(output->file, 1 << 16);
    output->locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    return note(output, output->locale != (locale_t)0);
}

static bool finish(io_output *output, bool keep, io_error *error)
{
    if (output->file)
        note(output, gzclose(output->file) == Z_OK);
    if (output->locale)
        freelocale(output->locale);
    const bool temporary = output->temporary[0] != 0;
    /* A full network disk may show only here. */
    if (temporary && keep && output->failure == 0)
        note(output, fsync(output->descriptor) == 0 || errno == EINVAL);
    if (output->descriptor >= 0)
        note(output, close(output->descriptor) == 0);
    if (temporary && !(keep && output->failure == 0 &&
                       note(output, rename(output->temporary, output->target) == 0)))
        unlink(output->temporary);
    const bool whole = output->failure == 0;
    if (!whole)
        io_set_error(error, "cannot write %s: %s", output->path, strerror(output->failure));
    free(output);
    return whole;
}

io_output *io_output_open(const char *path, io_error *error)
{
    io_output *output = calloc(1, sizeof *output);
    if (!output) {
        io_set_error(error, "cannot write %s: out of memory", path);
        return NULL;
    }
    output->path = path;
    output->descriptor = open_descriptor(output);
    if (note(output, output->descriptor >= 0) && open_stream(output))
        return output;
    finish(output, false, error);
    return NULL;
}

void io_output_print(io_output *output, const char *format, ...)
{
    if (output->failure)
        return;
    char text[256];
    va_list arguments;
    va_start(arguments, format);
    locale_t previous = uselocale(output->locale);
    const int length = vsnprintf(text, sizeof text, format, arguments);
    uselocale(previous);
    va_end(arguments);
    errno = EOVERFLOW;
    note(output, length >= 0 && (size_t)length < sizeof text &&
                     gzwrite(output->file, text, (unsigned)length) == length);
}

bool io_output_close(io_output *output, io_error *error)
{
    return finish(output, true, error);
}

bool io_output_check(const char *path, io_error *error)
{
    /* Opening and closing a pipe would end its reader's input. */
    if (io_is_standard_output(path) || is_device_or_pipe(path))
        return true;
    io_output *output = io_output_open(path, error);
    return output && finish(output, false, error);
}
