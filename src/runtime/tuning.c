#include "runtime/tuning.h"

#include <stdlib.h>

#include "runtime/context.h"

static bool matches(const char *text, size_t length, const char *word)
{
    return strlen(word) == length && strncmp(text, word, length) == 0;
}

static bool read_setting(const char *text, size_t length, kry_tuning *tuning)
{
    const struct {
        const char *key;
        int *value;
    } numbers[] = {
        {"team", &tuning->team},     {"depth", &tuning->depth},       {"panels", &tuning->panels},
        {"slices", &tuning->slices}, {"wide", &tuning->interleave},   {"table", &tuning->table},
        {"runs", &tuning->runs},     {"renumber", &tuning->renumber}, {"pool", &tuning->pool}};

    if (matches(text, length, "path=resident") || matches(text, length, "path=stepwise")) {
        tuning->path =
            matches(text, length, "path=resident") ? KRY_PATH_RESIDENT : KRY_PATH_STEPWISE;
        return true;
    }
    const size_t key_length = strcspn(text, "=,");
    for (size_t k = 0; k < sizeof numbers / sizeof *numbers; k++) {
        if (key_length < length && matches(text, key_length, numbers[k].key)) {
            char *end;
            const long value = strtol(text + key_length + 1, &end, 10);
            *numbers[k].value = (int)value;
            return end == text + length && value >= 0 && value <= 255;
        }
    }
    return false;
}

krylith_status kry_parse_tuning(const char *text, kry_tuning *tuning, krylith_error *error)
{
    if (!text)
        text = getenv("KRYLITH_TUNING");
    while (text && *text) {
        const size_t length = strcspn(text, ",");
        if (length > 0 && !read_setting(text, length, tuning)) {
            kry_explain(
                error,
                "tuning: \"%.*s\" is not path=resident, path=stepwise, or team, depth, "
                "panels, slices, wide, table, runs, renumber or pool with a number up to 255",
                (int)length, text);
            return KRYLITH_ERROR_ARGUMENT;
        }
        text += length + (text[length] == ',');
    }
    return KRYLITH_OK;
}
