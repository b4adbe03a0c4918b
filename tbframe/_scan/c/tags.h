/* The tags that Python has classified: (tag, plugin, value field) -> label and mode. */
#ifndef TBFRAME_TAGS_H
#define TBFRAME_TAGS_H

#include "rows.h"

/* How a tag's values are read. Mirrored in rows.py. */
enum { AS_SCALAR, AS_IMAGES, AS_OPAQUE, AS_HISTOGRAM, AS_PR_CURVE, AS_TEXT };

/* Open addressing, half full. */
typedef struct { uint8_t *name; size_t tag_size, plugin_size; uint32_t hash; int field, label, mode; } KnownTag;
typedef struct { KnownTag *slots; size_t capacity, count; } TagTable;

static inline uint32_t tag_hash(Span tag) { return crc_update(0, tag.at, tag.size); }

static inline KnownTag *tag_slot(const TagTable *tags, Span tag, Span plugin, int field)
{
    uint32_t hash = tag_hash(tag);
    for (size_t i = hash;; i++) {
        KnownTag *slot = &tags->slots[i & (tags->capacity - 1)];
        if (!slot->name || (slot->hash == hash && slot->field == field &&
                            slot->tag_size == tag.size && slot->plugin_size == plugin.size &&
                            !memcmp(slot->name, tag.at, tag.size) &&
                            !memcmp(slot->name + tag.size, plugin.at, plugin.size)))
            return slot;
    }
}

/* Returns 0 when out of memory. */
static int add_tag(TagTable *tags, Span tag, Span plugin, int field, int label, int mode)
{
    if (2 * tags->count >= tags->capacity) {
        size_t capacity = tags->capacity ? 2 * tags->capacity : 64;
        TagTable grown = {calloc(capacity, sizeof(KnownTag)), capacity, tags->count};
        if (!grown.slots) return 0;
        for (size_t old = 0; old < tags->capacity; old++) {
            if (!tags->slots[old].name) continue;
            size_t i = tags->slots[old].hash;
            while (grown.slots[i & (capacity - 1)].name) i++;
            grown.slots[i & (capacity - 1)] = tags->slots[old];
        }
        free(tags->slots);
        *tags = grown;
    }
    KnownTag *slot = tag_slot(tags, tag, plugin, field);
    if (slot->name) return 1;
    uint8_t *name = malloc(tag.size + plugin.size + 1);
    if (!name) return 0;
    memcpy(name, tag.at, tag.size);
    memcpy(name + tag.size, plugin.at, plugin.size);
    *slot = (KnownTag){name, tag.size, plugin.size, tag_hash(tag), field, label, mode};
    tags->count++;
    return 1;
}

static void free_tags(TagTable *tags)
{
    for (size_t i = 0; i < tags->capacity; i++) free(tags->slots[i].name);
    free(tags->slots);
}

#endif
