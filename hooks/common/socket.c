// The connection to Weir. Its descriptor lies among the program's, which may close it and open
// another file with that number, so each use first checks that it is still the same socket.
#include "hook.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

// Weir reads no more than this of a first line. A variable with a longer value holds no rank.
enum { GREETING_BYTES = 4096, VALUE_BYTES = 48 };

// The descriptor is placed this far below the usual limit.
enum { USUAL_LIMIT = 1024, HEADROOM = 16 };

static struct sockaddr_un address = {.sun_family = AF_UNIX};
static atomic_int descriptor = -1;
static ino_t inode;

void socket_start(void) {
  snprintf(address.sun_path, sizeof address.sun_path, "%s", getenv("WEIR_TRACE_SOCKET"));
}

const char *socket_path(void) { return address.sun_path; }

int socket_descriptor(void) {
  int known = descriptor;
  struct stat now;
  return fstat(known, &now) == 0 && S_ISSOCK(now.st_mode) && now.st_ino == inode ? known : -1;
}

// The program's own files get the lowest free numbers, as they would without Weir.
static int move_to_high_number(int low) {
  struct rlimit limit = {USUAL_LIMIT, USUAL_LIMIT};
  getrlimit(RLIMIT_NOFILE, &limit);
  int top = limit.rlim_cur < USUAL_LIMIT ? (int)limit.rlim_cur : USUAL_LIMIT;
  int high = top > 2 * HEADROOM ? fcntl(low, F_DUPFD_CLOEXEC, top - HEADROOM) : -1;
  if (high < 0 && low > STDERR_FILENO) return low;
  if (high < 0) high = fcntl(low, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  close(low);
  return high;
}

bool socket_connect(void) {
  int created = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (created < 0 || (created = move_to_high_number(created)) < 0) return false;
  // A connect waits only while Weir's backlog is full.
  struct timeval timeout = {.tv_sec = CONNECT_TIMEOUT_SECONDS};
  setsockopt(created, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
  struct stat identity;
  if (TEMP_FAILURE_RETRY(connect(created, (struct sockaddr *)&address, sizeof address)) != 0 ||
      fstat(created, &identity) != 0) {
    int failure = errno;
    close(created);
    errno = failure;
    return false;
  }
  inode = identity.st_ino;
  descriptor = created;
  return true;
}

// Adds ` NAME=VALUE`, with the value in hexadecimal, if it fits.
static size_t add_field(char *line, size_t length, const char *name, const char *value) {
  size_t count = strnlen(value, VALUE_BYTES);
  if (length + strlen(name) + 2 * count + 4 > GREETING_BYTES) return length;
  length += (size_t)sprintf(line + length, " %s=", name);
  for (size_t i = 0; i < count; i++) {
    length += (size_t)sprintf(line + length, "%02x", (unsigned char)value[i]);
  }
  return length;
}

bool socket_greet(const char *ring_name, const char *failure) {
  char line[GREETING_BYTES];
  size_t length = (size_t)sprintf(line, "%s %d %s", hook.source, (int)getpid(), ring_name);
  if (failure != NULL) length = add_field(line, length, "failure", failure);
  // Weir names the variables from which it learns a rank.
  const char *wanted = hook_setting("RANK_VARIABLES");
  char name[64];
  for (int used; wanted != NULL && sscanf(wanted, "%63s%n", name, &used) == 1; wanted += used) {
    const char *value = getenv(name);
    if (value != NULL) length = add_field(line, length, name, value);
  }
  line[length++] = '\n';
  return TEMP_FAILURE_RETRY(send(descriptor, line, length, MSG_NOSIGNAL)) == (ssize_t)length;
}

enum socket_state socket_await(short events, int millis) {
  struct pollfd weir = {.fd = socket_descriptor(), .events = events};
  if (weir.fd < 0) return LOST;
  if (poll(&weir, 1, millis) <= 0) return QUIET;
  return weir.revents & POLLNVAL ? LOST : weir.revents & POLLHUP ? HUNG_UP : READABLE;
}

void socket_hang_up(void) {
  int own = socket_descriptor();
  if (own >= 0) shutdown(own, SHUT_RDWR);
}

void socket_close(void) {
  int own = socket_descriptor();
  if (own >= 0) close(own);
  descriptor = -1;
}
