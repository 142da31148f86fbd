// The id names a Unix socket in Linux's abstract namespace, which needs no file and no port. The
// first process to bind that name creates the segment, and passes its file to the others.
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include "rendezvous.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

static pthread_mutex_t rendezvous_lock = PTHREAD_MUTEX_INITIALIZER;
// Ranks of one process must share one descriptor of the segment, because closing any descriptor of
// a file drops all of the process's locks on it.
static Clique *forming;

ncclResult_t rendezvous_new_id(CliqueId *id) {
  int source = open("/dev/urandom", O_RDONLY | O_CLOEXEC);
  if (source < 0) return nccl_system_error("opening /dev/urandom");
  bool is_whole = read(source, id, sizeof *id) == sizeof *id;
  ncclResult_t result = is_whole ? ncclSuccess : nccl_system_error("reading /dev/urandom");
  close(source);
  return result;
}

// A bijection in which every bit of the input affects every bit of the result.
static uint64_t mix(uint64_t word) {
  for (int round = 0; round < 3; round++) word = (word ^ word >> 32) * 0x9e3779b97f4a7c15u;
  return word;
}

CliqueId rendezvous_derive_id(CliqueId id, uint64_t value) {
  return (CliqueId){{id.words[1], id.words[0] ^ mix(id.words[1] + value)}};
}

static void close_socket(int *socket) {
  if (*socket >= 0) close(*socket);
  *socket = -1;
}

// An abstract socket has no permissions, so each end checks the other.
static bool is_same_user(int connection) {
  struct ucred peer;
  socklen_t bytes = sizeof peer;
  return getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &bytes) == 0 &&
         peer.uid == geteuid();
}

// One byte, with room for a file descriptor beside it.
typedef struct {
  struct msghdr header;
  struct iovec data;
  char byte;
  _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
} FileMessage;

static void prepare_message(FileMessage *message) {
  *message = (FileMessage){.header = {.msg_iov = &message->data,
                                      .msg_iovlen = 1,
                                      .msg_control = message->control,
                                      .msg_controllen = sizeof message->control},
                           .data = {&message->byte, 1}};
}

// A peer that gets nothing connects again, so a failure needs no handling.
static void send_segment(int connection, int file) {
  FileMessage message;
  prepare_message(&message);
  struct cmsghdr *control = CMSG_FIRSTHDR(&message.header);
  control->cmsg_len = CMSG_LEN(sizeof file);
  control->cmsg_level = SOL_SOCKET;
  control->cmsg_type = SCM_RIGHTS;
  memcpy(CMSG_DATA(control), &file, sizeof file);
  sendmsg(connection, &message.header, MSG_NOSIGNAL | MSG_DONTWAIT);
}

static ncclResult_t serve_peers(Clique *clique) {
  for (int connection; (connection = accept4(clique->listener, NULL, NULL, SOCK_CLOEXEC)) >= 0;) {
    if (is_same_user(connection)) send_segment(connection, clique->file);
    close(connection);
  }
  bool is_transient = errno == EAGAIN || errno == EINTR || errno == ECONNABORTED;
  return is_transient ? ncclSuccess : nccl_system_error("accept");
}

static ncclResult_t receive_segment(Clique *clique) {
  FileMessage message;
  prepare_message(&message);
  ssize_t received = recvmsg(clique->connection, &message.header, MSG_CMSG_CLOEXEC);
  if (received < 0 && (errno == EAGAIN || errno == EINTR)) return ncclSuccess;
  close_socket(&clique->connection);
  if (received <= 0) return ncclSuccess;
  struct cmsghdr *control = CMSG_FIRSTHDR(&message.header);
  if (!control || control->cmsg_type != SCM_RIGHTS) {
    return nccl_error(ncclSystemError, "too many files are open; raise the limit with ulimit -n");
  }
  int file;
  memcpy(&file, CMSG_DATA(control), sizeof file);
  return clique_map_segment(clique, file);
}

static ncclResult_t listen_or_connect(Clique *clique, int size) {
  struct sockaddr_un name = {.sun_family = AF_UNIX};
  int length =
      snprintf(name.sun_path + 1, sizeof name.sun_path - 1, "weir-nccl-%016" PRIx64 "%016" PRIx64,
               clique->id.words[0], clique->id.words[1]);
  socklen_t bytes = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + length);
  int end = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  if (end < 0) return nccl_system_error("socket");

  if (bind(end, (struct sockaddr *)&name, bytes) == 0) {
    clique->listener = end;
    if (listen(end, NCCL_MAX_RANKS) != 0) return nccl_system_error("listen");
    return clique_create_segment(clique, size);
  }
  clique->connection = end;
  if (errno != EADDRINUSE) return nccl_system_error("bind");
  if (connect(end, (struct sockaddr *)&name, bytes) != 0) {
    // The name's owner is not listening yet, or has a full backlog.
    close_socket(&clique->connection);
  } else if (!is_same_user(end)) {
    close_socket(&clique->connection);
    return nccl_error(ncclInvalidUsage, "another rank runs as another user; start all as one user");
  }
  return ncclSuccess;
}

static ncclResult_t advance_rendezvous(Clique *clique, int size) {
  if (!clique->segment && clique->connection < 0 && clique->listener < 0) {
    NCCL_TRY(listen_or_connect(clique, size));
  }
  if (clique->connection >= 0) NCCL_TRY(receive_segment(clique));
  if (!clique->segment) return ncclInProgress;
  return clique->listener >= 0 ? serve_peers(clique) : ncclSuccess;
}

ncclResult_t rendezvous_poll(Clique *clique, int size) {
  pthread_mutex_lock(&rendezvous_lock);
  ncclResult_t result = advance_rendezvous(clique, size);
  pthread_mutex_unlock(&rendezvous_lock);
  return result;
}

Clique *rendezvous_open(CliqueId id) {
  pthread_mutex_lock(&rendezvous_lock);
  Clique *clique = forming;
  while (clique && memcmp(&clique->id, &id, sizeof id) != 0) clique = clique->next_forming;
  if (!clique) {
    clique = nccl_allocate(1, sizeof *clique);
    *clique = (Clique){id, .file = -1, .next_forming = forming, .listener = -1, .connection = -1};
    forming = clique;
  }
  clique->references++;
  pthread_mutex_unlock(&rendezvous_lock);
  return clique;
}

void rendezvous_finish(Clique *clique) {
  pthread_mutex_lock(&rendezvous_lock);
  close_socket(&clique->listener);
  close_socket(&clique->connection);
  Clique **link = &forming;
  while (*link && *link != clique) link = &(*link)->next_forming;
  if (*link) *link = clique->next_forming;
  pthread_mutex_unlock(&rendezvous_lock);
}

void rendezvous_release(Clique *clique) {
  pthread_mutex_lock(&rendezvous_lock);
  bool was_last = --clique->references == 0;
  pthread_mutex_unlock(&rendezvous_lock);
  if (!was_last) return;
  clique_unmap_segment(clique);
  free(clique);
}
