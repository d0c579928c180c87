/* The JVM's replies to attach requests, and its lists of code. */
#include "attach/client/attach_protocol.h"
#include "attach/maps/jcmd_parser.h"
#include "tests/fuzz/support.h"

void make_seeds(void)
{
    add_text_seed("0\nreturn code: 0\n");
    add_text_seed("0\n1000\n");
    add_text_seed("-1\nHeap dump file created\n");
    add_text_seed("0\n-XX:+UseG1GC\n");
    add_text_seed(
        "0\n0x00007f0000001000 0x0000000000000100 int shop.Cart.total(shop.Item, int)\n"
        "0x00007f0000001080 0x0000000000000400 StubRoutines (1)\n"
        "0x00007f0000002000 0x0000000000000020 void a.B$$Lambda$1/0x0000000800c01234.two\nlines in a()\n");
    add_text_seed(
        "0\n12 4 0 shop.Cart.total(I)I [0x00007f0000001000, 0x00007f0000001100 - 0x00007f0000001200]\n"
        "13 -1 0 a.B.two\nlines()V [0x00007f0000001000, 0x00007f0000001180 - 0x00007f0000001300]\n");
}

static void check_listing(size_t (*read_listing)(struct symtab *, const char *), const char *text)
{
    struct symtab tab;
    symtab_init(&tab, SIZE_MAX);
    size_t count = read_listing(&tab, text);
    require(count > 0 || !spans_from(&tab.spans, 0));
    free(checked_map(&tab, &(struct style){ .java_names = true, .annotate = true }));
    free(checked_map(&tab, &(struct style){ UNFOLD_IN, .dotted_class = true, .clean_class = true }));
    symtab_clear(&tab);
    require(tab.budget.used == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const commands[] = { "load", "dumpheap", "setflag", "printflag", "jcmd" };
    struct attach_reply reply = { .bytes = copy_text(data, size) };
    if (attach_parse_reply(&reply, size)) {
        require(reply.text > reply.bytes && reply.text + reply.size == reply.bytes + size);
        for (size_t i = 0; i < COUNT_OF(commands); i++)
            require(!attach_succeeded(&(struct attach_request){ commands[i] }, &reply) || reply.status == 0);
        long result;
        bool loaded = attach_load_result(&reply, &result) && result == 0;
        require(attach_succeeded(&(struct attach_request){ "jcmd", { "JVMTI.agent_load a.so" } }, &reply) ==
                loaded);
        check_listing(jcmd_parse_perfmap, reply.text);
        check_listing(jcmd_parse_codelist, reply.text);
    }
    free(reply.bytes);
    return 0;
}
