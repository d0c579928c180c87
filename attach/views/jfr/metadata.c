#include "attach/views/jfr/metadata.h"

#include "attach/base/collections.h"
#include "attach/base/error.h"
#include "attach/views/jfr/encoding.h"
#include "attach/views/jfr/types.h"

/* The JDK parses a chunk's metadata again only if this differs from that of the chunk before. */
#define METADATA_ID 1

/* The event is a list of strings, and a tree of elements as in XML, which refer to those by index. */
struct metadata {
    struct {
        char *key;
        bool value;
    } * strings;
};

/* The numbers of attributes and children come before them, so both are collected first. */
struct element {
    struct metadata *metadata;
    const char *name;
    char *attributes, *children;
    size_t attribute_count, child_count;
};

static void put_index(struct metadata *metadata, char **out, const char *text)
{
    jfr_put_number(out, (uint64_t)shputi(metadata->strings, text, true));
}

static void set(struct element *element, const char *key, const char *value)
{
    put_index(element->metadata, &element->attributes, key);
    put_index(element->metadata, &element->attributes, value);
    element->attribute_count++;
}

/* Frees element. */
static void put_element(char **out, struct element *element)
{
    put_index(element->metadata, out, element->name);
    jfr_put_number(out, element->attribute_count);
    append_bytes(out, element->attributes, arrlenu(element->attributes));
    jfr_put_number(out, element->child_count);
    append_bytes(out, element->children, arrlenu(element->children));
    arrfree(element->attributes);
    arrfree(element->children);
}

static void adopt(struct element *parent, struct element *child)
{
    put_element(&parent->children, child);
    parent->child_count++;
}

static struct element annotation_of(const struct element *parent, enum jfr_type_id type)
{
    struct element annotation = { parent->metadata, "annotation" };
    set(&annotation, "class", TEXT("%d", type));
    return annotation;
}

static void annotate(struct element *element, enum jfr_type_id type, const char *value)
{
    struct element annotation = annotation_of(element, type);
    if (value)
        set(&annotation, "value", value);
    adopt(element, &annotation);
}

static void add_field(struct element *class, const struct jfr_field *field)
{
    static const struct {
        enum jfr_type_id annotation;
        const char *value;
    } units[] = { [JFR_AT_TICKS] = { JFR_TIMESTAMP, "TICKS" },
                  [JFR_AT_EPOCH_MILLISECONDS] = { JFR_TIMESTAMP, "MILLISECONDS_SINCE_EPOCH" },
                  [JFR_TICKS] = { JFR_TIMESPAN, "TICKS" },
                  [JFR_MILLISECONDS] = { JFR_TIMESPAN, "MILLISECONDS" },
                  [JFR_BYTES] = { JFR_DATA_AMOUNT, "BYTES" },
                  [JFR_ADDRESS] = { JFR_MEMORY_ADDRESS } };
    struct element element = { class->metadata, "field" };
    set(&element, "name", field->name);
    set(&element, "class", TEXT("%d", field->type));
    if (jfr_type_has_pool(field->type))
        set(&element, "constantPool", "true");
    if (field->is_array)
        set(&element, "dimension", "1");
    if (field->label)
        annotate(&element, JFR_LABEL, field->label);
    if (field->unit)
        annotate(&element, units[field->unit].annotation, units[field->unit].value);
    adopt(class, &element);
}

static void add_category(struct element *class, const char *const *category)
{
    struct element annotation = annotation_of(class, JFR_CATEGORY);
    for (size_t i = 0; i < JFR_CATEGORY_DEPTH && category[i]; i++)
        set(&annotation, TEXT("value-%zu", i), category[i]);
    adopt(class, &annotation);
}

static void add_type(struct element *types, enum jfr_type_id id)
{
    const struct jfr_type *type = &jfr_types[id];
    struct element class = { types->metadata, "class" };
    set(&class, "name", type->name);
    set(&class, "id", TEXT("%d", id));
    if (id >= JFR_FIRST_ANNOTATION)
        set(&class, "superType", id >= JFR_FIRST_EVENT ? "jdk.jfr.Event" : "java.lang.annotation.Annotation");
    /* Readers take a value of a simple type for that of its one field. */
    if (id == JFR_SYMBOL || id == JFR_THREAD_STATE || id == JFR_FRAME_TYPE)
        set(&class, "simpleType", "true");
    for (const struct jfr_field *field = type->fields; field->name; field++)
        add_field(&class, field);
    if (type->label)
        annotate(&class, JFR_LABEL, type->label);
    if (id > JFR_CONTENT_TYPE && id < JFR_FIRST_EVENT)
        annotate(&class, JFR_CONTENT_TYPE, NULL);
    if (id >= JFR_FIRST_EVENT)
        add_category(&class, type->category);
    adopt(types, &class);
}

static char *tree_of(struct metadata *metadata, time_t time)
{
    struct element root = { metadata, "root" }, types = { metadata, "metadata" },
                   region = { metadata, "region" };
    struct tm local = { 0 };
    char *tree = NULL;
    for (enum jfr_type_id id = JFR_BOOLEAN; id < JFR_TYPE_COUNT; id++)
        add_type(&types, id);
    localtime_r(&time, &local);
    set(&region, "locale", "en");
    set(&region, "gmtOffset", TEXT("%ld", local.tm_gmtoff * 1000));
    adopt(&root, &types);
    adopt(&root, &region);
    put_element(&tree, &root);
    return tree;
}

char *jfr_metadata_event(time_t time)
{
    struct metadata metadata = { 0 };
    sh_new_arena(metadata.strings);
    char *tree = tree_of(&metadata, time), *head = NULL, *event = NULL;
    jfr_put_number(&head, JFR_METADATA);
    jfr_put_number(&head, 0); /* start */
    jfr_put_number(&head, 0); /* duration */
    jfr_put_number(&head, METADATA_ID);
    jfr_put_number(&head, shlenu(metadata.strings));
    for (size_t i = 0; i < shlenu(metadata.strings); i++)
        jfr_put_string(&head, metadata.strings[i].key);
    jfr_put_event_size(&event, arrlenu(head) + arrlenu(tree));
    append_bytes(&event, head, arrlenu(head));
    append_bytes(&event, tree, arrlenu(tree));
    arrfree(head);
    arrfree(tree);
    shfree(metadata.strings);
    return event;
}
