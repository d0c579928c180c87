#include "attach/thread_dump/dump_frame.h"

#include "agent/shared/java_name.h"

const char *text_pool_intern(struct text_pool *pool, const char *text)
{
    if (!pool->texts)
        sh_new_arena(pool->texts);
    ptrdiff_t index = shgeti(pool->texts, text);
    if (index < 0) {
        char escaped[JAVA_NAME_MAX + 1];
        escape_name(escaped, JAVA_NAME_MAX, text, strlen(text), ESCAPE_TEXT);
        shput(pool->texts, escaped, true);
        index = shgeti(pool->texts, escaped);
    }
    return pool->texts[index].key;
}

void text_pool_free(struct text_pool *pool)
{
    shfree(pool->texts);
}

void dump_frames_add(struct dump_frame **frames, struct text_pool *pool, struct dump_frame frame)
{
    frame.name = text_pool_intern(pool, frame.name);
    frame.file = text_pool_intern(pool, frame.file ? frame.file : "");
    arrput(*frames, frame);
}
