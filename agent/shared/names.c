#include "agent/shared/names.h"

#include <stdio.h>
#include <string.h>

#include "agent/shared/java_name.h"

void method_text_generalise(struct method_text *text)
{
    static const char name[] = "<intrinsic>";
    bool is_intrinsic = strcmp(text->name, "invokeBasic") == 0 || strncmp(text->name, "linkTo", 6) == 0;
    if (!is_intrinsic || strlen(text->name) < strlen(name) ||
        strcmp(text->class_signature, "Ljava/lang/invoke/MethodHandle;") != 0)
        return;
    memcpy(text->name, name, sizeof(name));
    if (text->signature)
        *text->signature = '\0';
}

static uint64_t hash_of_class(const struct hash_link *item)
{
    return ((const struct class_name *)item)->hash;
}

static uint64_t hash_of_method(const struct hash_link *item)
{
    return ((const struct symbol *)item)->method_id;
}

void names_init(struct names *names, struct budget *budget)
{
    *names = (struct names){ .budget = budget,
                             .classes.hash_of = hash_of_class,
                             .methods.hash_of = hash_of_method };
}

static uint32_t hash_text(const char *text, size_t size)
{
    uint64_t hash = size;
    for (size_t at = 0; at < size; at += 8) {
        uint64_t word = 0;
        if (size >= 8)
            memcpy(&word, text + (size - at < 8 ? size - 8 : at), 8);
        else
            memcpy(&word, text, size);
        hash = (hash ^ hash >> 29 ^ word) * 0x9e3779b97f4a7c15U;
    }
    return (uint32_t)(hash >> 32);
}

static size_t class_bytes(const struct class_name *owner)
{
    return offsetof(struct class_name, text) + owner->size;
}

static size_t details_bytes(const struct symbol_details *details)
{
    return sizeof(*details) + details->signature_size + details->position_size;
}

static struct class_name *retain_class(struct names *names, const struct method_text *method)
{
    if (method->owner) {
        method->owner->refs++;
        return method->owner;
    }
    const char *signature = method->class_signature;
    char text[NAME_PART_MAX + 1];
    size_t java_size, size = escape_class_name(text, signature, strlen(signature), &java_size);
    uint32_t hash = hash_text(text, size);
    for (struct hash_link *item = hash_set_chain(&names->classes, hash); item; item = item->next) {
        struct class_name *known = (struct class_name *)item;
        if (known->hash == hash && known->size == size && memcmp(known->text, text, size) == 0) {
            known->refs++;
            return known;
        }
    }

    struct class_name head = {
        .hash = hash, .refs = 1, .size = (uint16_t)size, .java_size = (uint16_t)java_size
    };
    struct class_name *owner = budget_alloc(names->budget, class_bytes(&head));
    if (!owner)
        return NULL;
    memcpy(owner, &head, offsetof(struct class_name, text));
    memcpy(owner->text, text, size);
    if (hash_set_add(&names->classes, names->budget, &owner->link) == 0)
        return owner;
    budget_free(names->budget, owner, class_bytes(&head));
    return NULL;
}

static void release_class(struct names *names, struct class_name *owner)
{
    if (!owner || --owner->refs > 0)
        return;
    hash_set_remove(&names->classes, names->budget, &owner->link);
    budget_free(names->budget, owner, class_bytes(owner));
}

static struct symbol_details *new_details(struct names *names, const struct method_text *method)
{
    char text[2 * NAME_PART_MAX + 16];
    size_t split =
        escape_name(text, NAME_PART_MAX, method->signature, strlen(method->signature), ESCAPE_SIGNATURE);
    size_t size = split;
    if (method->source_file) {
        text[size++] = '(';
        size += escape_name(text + size, NAME_PART_MAX, method->source_file, strlen(method->source_file),
                            ESCAPE_FRAME);
        size += (size_t)snprintf(text + size, sizeof(text) - size, ":%d)", method->first_line);
    }
    struct symbol_details *details = budget_alloc(names->budget, sizeof(*details) + size);
    if (!details)
        return NULL;
    details->signature_size = (uint16_t)split;
    details->position_size = (uint16_t)(size - split);
    memcpy(details->text, text, size);
    return details;
}

struct symbol *names_add_stub(struct names *names, const char *name, size_t size)
{
    struct symbol *symbol = budget_alloc(names->budget, sizeof(*symbol) + size);
    if (!symbol)
        return NULL;
    *symbol = (struct symbol){ .refs = 1, .size = (uint32_t)size };
    memcpy(symbol->name, name, size);
    return symbol;
}

struct symbol *names_find_method(struct names *names, uint64_t method_id, bool with_details)
{
    for (struct hash_link *item = hash_set_chain(&names->methods, method_id); item; item = item->next) {
        struct symbol *symbol = (struct symbol *)item;
        if (symbol->method_id == method_id)
            return with_details && !symbol->details ? NULL : names_retain(symbol);
    }
    return NULL;
}

static struct symbol *new_method(struct names *names, uint64_t method_id, const struct method_text *text)
{
    char name[NAME_PART_MAX + 1];
    size_t size = escape_name(name, NAME_PART_MAX, text->name, strlen(text->name), ESCAPE_FRAME);
    struct symbol *symbol = names_add_stub(names, name, size);
    if (!symbol)
        return NULL;
    symbol->method_id = method_id;
    struct class_name *owner = retain_class(names, text);
    if (owner &&
        (method_id == NO_METHOD_ID || hash_set_add(&names->methods, names->budget, &symbol->link) == 0)) {
        symbol->owner = owner;
        return symbol;
    }
    release_class(names, owner);
    names_release(names, symbol);
    return NULL;
}

struct symbol *names_add_method(struct names *names, uint64_t method_id, const struct method_text *text)
{
    struct symbol *symbol = names_find_method(names, method_id, false);
    if (!symbol)
        symbol = new_method(names, method_id, text);
    if (!symbol || !text->signature || symbol->details)
        return symbol;
    symbol->details = new_details(names, text);
    if (symbol->details)
        return symbol;
    names_release(names, symbol);
    return NULL;
}

struct symbol *names_retain(struct symbol *symbol)
{
    symbol->refs++;
    return symbol;
}

void names_release(struct names *names, struct symbol *symbol)
{
    if (!symbol || --symbol->refs > 0)
        return;
    if (symbol->owner && symbol->method_id != NO_METHOD_ID)
        hash_set_remove(&names->methods, names->budget, &symbol->link);
    release_class(names, symbol->owner);
    if (symbol->details)
        budget_free(names->budget, symbol->details, details_bytes(symbol->details));
    budget_free(names->budget, symbol, sizeof(*symbol) + symbol->size);
}
