// Sends and receives. Each ordered pair of ranks has a mailbox that holds one chunk, and a send
// finishes only when the receiver has taken its last one.
#include <string.h>

#include "reduction.h"
#include "transfer.h"

typedef struct {
  atomic_bool is_full;
  Signature signature;
  _Alignas(64) char chunk[];
} Mailbox;

static size_t mailbox_bytes(const Clique *clique) {
  size_t share = NCCL_CHUNK_BYTES / clique->segment->size;
  return share - share % _Alignof(Mailbox);
}

static Mailbox *find_mailbox(const Clique *clique, int sender, int receiver) {
  return (Mailbox *)(clique->segment->members[sender].outboxes + receiver * mailbox_bytes(clique));
}

static size_t chunk_elements(const Clique *clique, const Operation *operation) {
  size_t capacity = mailbox_bytes(clique) - sizeof(Mailbox);
  return next_chunk_elements(operation, capacity / nccl_type_bytes(operation->signature.type));
}

// Returns ADVANCED if the peer has brought the mailbox to the state that this rank needs.
static Advance check_mailbox(Clique *clique, int rank, const Signature *signature,
                             const Mailbox *mailbox, bool needs_full) {
  int peer = signature->root;
  const char *departure = mailbox->is_full == needs_full ? NULL : clique_departure(clique, peer);
  if (mailbox->is_full == needs_full) return ADVANCED;
  return departure ? fail_for_departure(clique, rank, signature, peer, departure) : BLOCKED;
}

Advance advance_send(Clique *clique, int rank, Operation *operation) {
  const Signature *signature = &operation->signature;
  Mailbox *mailbox = find_mailbox(clique, rank, signature->root);
  size_t width = nccl_type_bytes(signature->type), elements = chunk_elements(clique, operation);
  if (!operation->cursor.chunk_posted) {
    if (elements > 0) {
      const char *from = operation->input + operation->cursor.elements_done * width;
      memcpy(mailbox->chunk, from, elements * width);
    }
    mailbox->signature = *signature;
    mailbox->is_full = true;
    operation->cursor.chunk_posted = true;
    return ADVANCED;
  }
  Advance advance = check_mailbox(clique, rank, signature, mailbox, false);
  if (advance == ADVANCED) complete_chunk(operation, elements);
  return advance;
}

Advance advance_receive(Clique *clique, int rank, Operation *operation) {
  const Signature *signature = &operation->signature;
  Mailbox *mailbox = find_mailbox(clique, signature->root, rank);
  Advance advance = check_mailbox(clique, rank, signature, mailbox, true);
  if (advance != ADVANCED) return advance;
  if (mailbox->signature.count != signature->count || mailbox->signature.type != signature->type) {
    return fail_for_mismatch(clique, rank, signature, signature->root, &mailbox->signature);
  }
  size_t width = nccl_type_bytes(signature->type), elements = chunk_elements(clique, operation);
  if (elements > 0) {
    char *to = operation->output + operation->cursor.elements_done * width;
    memcpy(to, mailbox->chunk, elements * width);
  }
  mailbox->is_full = false;
  complete_chunk(operation, elements);
  return ADVANCED;
}
