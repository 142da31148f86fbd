// Builds records. A record is a sequence of words: its kind and length, and then its fields. Text
// is a length in bytes and then the bytes, padded to a word.
#include "hook.h"

#include <stdlib.h>
#include <string.h>

enum { KIND_BITS = 8 };

void record_begin(struct record *record, enum record_kind kind) {
  record->words = record->first;
  record->room = sizeof record->first / sizeof(word);
  record->length = 1;
  record->words[0] = kind;
}

static bool reserve(struct record *record, size_t more) {
  if (record->length + more <= record->room) return true;
  size_t room = 2 * (record->length + more);
  word *words = malloc(room * sizeof(word));
  if (words == NULL) {
    ring_stop_recording("memory ran out");
    return false;
  }
  memcpy(words, record->words, record->length * sizeof(word));
  record_discard(record);
  record->words = words;
  record->room = room;
  return true;
}

void record_word(struct record *record, word value) {
  if (reserve(record, 1)) record->words[record->length++] = value;
}

void record_bytes(struct record *record, const void *bytes, size_t count) {
  size_t words = (count + sizeof(word) - 1) / sizeof(word);
  record_word(record, count);
  if (count > 0 && reserve(record, words)) {
    record->words[record->length + words - 1] = 0;
    memcpy(&record->words[record->length], bytes, count);
    record->length += words;
  }
}

void record_text(struct record *record, const char *text) {
  record_bytes(record, text, text == NULL ? 0 : strlen(text));
}

void record_publish(struct record *record) {
  record->words[0] |= record->length << KIND_BITS;
  ring_write(record->words, record->length);
  record_discard(record);
}

void record_discard(struct record *record) {
  if (record->words != record->first) free(record->words);
}

void record_publish_pair(enum record_kind kind, word call_id, word value) {
  struct record record;
  record_begin(&record, kind);
  record_word(&record, call_id);
  record_word(&record, value);
  record_publish(&record);
}

// FNV-1a.
word hash_bytes(const void *bytes, size_t count) {
  word hash = 0xcbf29ce484222325;
  for (size_t i = 0; i < count; i++) {
    hash = (hash ^ ((const unsigned char *)bytes)[i]) * 0x100000001b3;
  }
  return hash;
}
